import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { readJson } from "../run/store/folder.ts";

/** Kept beside a lane's clone, out of the lane's reach. */
export const Marker = z.object({
  /** The saved commits that this clone already contains. "" stands for a lane that has saved nothing yet. */
  holds: z.array(z.string()),
  /** What `setup` made, or undefined before it has run. */
  made: z.array(z.string()).optional(),
  /** When `setup` ended, on the wall clock. No file from before that is the lane's own work. */
  made_at: z.number().optional(),
  /** The paths that the lane's last save left out. */
  left: z.array(z.string()).optional(),
});
export type Marker = z.infer<typeof Marker>;

export function markerFile(home: string): string {
  return join(home, "clone.json");
}

export function readMarker(home: string): Marker | undefined {
  return existsSync(markerFile(home)) && existsSync(join(home, "repo"))
    ? readJson(markerFile(home), Marker)
    : undefined;
}

/** The files of which the clone in `home` has the only copy. */
export function onlyCopies(home: string): string[] {
  return (readMarker(home)?.left ?? []).filter((path) => existsSync(join(home, "repo", path)));
}
