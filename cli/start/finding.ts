/** One line of `pfc doctor`. */
export interface Finding {
  check: string;
  state: "ok" | "warning" | "failed";
  detail: string;
}
