import type * as z from "zod";

export const API = "/api/v1";

/**
 * Who may call a route. `share` is any token. So is `read`, unless the run has secrets, when it is closed to lanes.
 * `write` is a lane or the owner, and `work` a worker or the owner.
 */
export type Access = "share" | "read" | "write" | "work" | "own";

/** One JSON route. The server and the client both take its shape from here. */
export interface Route<In extends z.ZodType = z.ZodType, Out extends z.ZodType = z.ZodType> {
  method: "get" | "post";
  /** Under /api/v1. `:id` stands for the one parameter. */
  path: string;
  access: Access;
  input: In;
  output: Out;
}

export function route<In extends z.ZodType, Out extends z.ZodType>(
  method: Route["method"],
  path: string,
  access: Access,
  input: In,
  output: Out,
): Route<In, Out> {
  return { method, path, access, input, output };
}
