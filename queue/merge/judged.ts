export type { Base, Judged } from "../../run/methods/method.ts";
