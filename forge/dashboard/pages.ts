import compression from "compression";
import express, { type Router } from "express";
import { bundled } from "../../platform/package.ts";
import { escapeHtml } from "../../text/words.ts";
import type { Auth } from "../auth.ts";

const POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/** The page itself, and its files. */
export function dashboardPages(auth: Auth): Router {
  const router = express.Router();
  router.get(["/", "/app.js", "/app.css"], compression(), (request, response) => {
    if (typeof request.query.token === "string") return auth.signIn(request.query.token, response);
    auth.admit(request, "read");
    response
      .set("content-security-policy", POLICY)
      .sendFile(request.path === "/" ? "index.html" : request.path, { root: bundled("web") });
  });
  return router;
}

/** The page for a browser that is not signed in. It loads no script or style, since those need a token too. */
export function refusalPage(status: number, message: string): string {
  const [title, next] =
    status === 401
      ? ["Sign in to pfc", "<p>In the run's workspace, run <code>pfc open</code>. It signs this browser in.</p>"]
      : ["pfc cannot show that", ""];
  return `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1"><title>${title}</title>
<style>:root { color-scheme: light dark; background: Canvas; font: 16px/1.5 system-ui, sans-serif } main { max-width: 36rem; margin: 15vh auto; padding: 0 16px }</style>
<main><h1>${title}</h1><p>${escapeHtml(message)}</p>${next}</main></html>`;
}
