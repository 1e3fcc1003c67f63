import { basename, extname } from "node:path";
import * as z from "zod";
import { listedOutputs } from "../../api/lane-routes.ts";
import { seesAll } from "../../run/audience.ts";
import { listOutputs, outputPath } from "../../run/store/outputs.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { NotFound } from "../../text/errors.ts";
import { oneLine } from "../../text/words.ts";
import type { Api } from "../api.ts";

const IMAGES = /\.(png|jpe?g|gif|webp|svg)$/i;

/** What evaluators left in `PFC_OUT`. */
export function outputRoutes(api: Api, { state, folder }: Runtime): void {
  api.on(listedOutputs, (_input, { id, caller }) => listOutputs(folder, state, id, seesAll(state.settings, caller)));

  api.router.get("/outputs/:id/file", (request, response) => {
    const caller = api.auth.admit(request, "share");
    const path = z.string().parse(request.query.path);
    const file = listOutputs(folder, state, request.params.id, seesAll(state.settings, caller)).files.find(
      (one) => one.path === path,
    );
    if (!file?.kept)
      throw new NotFound(`There is no output ${oneLine(path)}${file ? " any more: it was dropped for space" : ""}.`);
    // An agent's code wrote it. So only an image is shown, and even an SVG that is opened by itself runs nothing.
    if (IMAGES.test(path)) response.type(extname(path));
    else response.attachment(basename(path)).type("application/octet-stream");
    response.set("content-security-policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'");
    response.sendFile(outputPath(folder, file.sha256), { dotfiles: "allow", cacheControl: false });
  });
}
