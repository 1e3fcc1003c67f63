import { isIP } from "node:net";
import { hostname } from "node:os";
import type { Request, RequestHandler, Response } from "express";
import type { Access } from "../api/route.ts";
import { ANYONE, seesAll } from "../run/audience.ts";
import type { Caller, Role, Tokens } from "../run/store/tokens.ts";
import type { Settings } from "../settings/settings.ts";
import { oneLine } from "../text/words.ts";

export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The roles that have each kind of access. `send` is for uploading Git objects, which both lanes and workers do. */
const ROLES: Record<Access | "send", Role[]> = {
  share: ["viewer", "lane", "worker", "owner"],
  read: ["viewer", "lane", "worker", "owner"],
  write: ["lane", "owner"],
  send: ["lane", "worker", "owner"],
  work: ["worker", "owner"],
  own: ["owner"],
};

/** Decides who is calling, and whether they may. */
export class Auth {
  private readonly cookie: string;

  constructor(
    private readonly tokens: Tokens,
    private readonly settings: Settings,
    runId: string,
  ) {
    // Browsers share cookies among a host's ports, so each run has its own.
    this.cookie = `pfc-${runId}`;
  }

  /**
   * Throws unless the caller has `access`. A long answer calls this again as it goes, so that revoking a token ends the
   * answer.
   */
  admit(request: Request, access: keyof typeof ROLES): Caller {
    const token = this.tokenOf(request);
    const open = this.settings.public_read && ROLES[access].includes(ANYONE.role) && !request.headers.authorization;
    const caller = (token ? this.tokens.identify(token) : undefined) ?? (open ? ANYONE : undefined);
    if (!caller) {
      const cause = token ? "That token is unknown, revoked, or from a turn that has ended" : "This needs a token";
      throw new HttpError(
        401,
        `${cause}. The run's owner makes one with pfc token add NAME, and signs a browser in with pfc open.`,
      );
    }
    if (!ROLES[access].includes(caller.role)) {
      throw new HttpError(
        403,
        `${caller.name} has the role ${caller.role}, and this needs ${ROLES[access].join(" or ")}.`,
      );
    }
    if (access === "read" && !seesAll(this.settings, caller))
      throw new HttpError(403, "This run has hidden data or a holdout, so only its owner and viewers may read that.");
    return caller;
  }

  /** Refuses what a page on another site could make a browser send. */
  readonly sameSite: RequestHandler = (request, _response, next) => {
    const { host = "", origin } = request.headers;
    const { public_url, allowed_hosts } = this.settings;
    const outside = public_url ? new URL(public_url) : undefined;
    const name = host
      .toLowerCase()
      .replace(/:\d+$/, "")
      .replace(/^\[|\]$/g, "");
    const known = ["localhost", hostname(), this.settings.host, outside?.hostname, ...allowed_hosts].map((one) =>
      one?.toLowerCase(),
    );
    // DNS rebinding needs a host name, so an IP address is always accepted.
    if (!isIP(name) && !known.includes(name)) {
      throw new HttpError(
        403,
        `The server does not answer as ${oneLine(name, 80)}. If that is its name, set public_url or allowed_hosts.`,
      );
    }
    if (origin !== undefined && origin !== `http://${host}` && origin !== outside?.origin)
      throw new HttpError(403, "Requests from other origins are refused.");
    next();
  };

  /** Turns `/?token=…` into a cookie, so that the token leaves the address bar. */
  signIn(token: string, response: Response): void {
    if (!this.tokens.identify(token)) throw new HttpError(401, "That link has expired. For a new one, run: pfc open");
    const secure =
      this.settings.public_url?.startsWith("https:") && response.req.headers["x-forwarded-proto"] === "https";
    response
      .cookie(this.cookie, this.tokens.forBrowser(token), { httpOnly: true, sameSite: "lax", secure })
      .redirect(303, "./");
  }

  private tokenOf({ headers }: Request): string | undefined {
    const [scheme = "", value = ""] = headers.authorization?.split(/ +/) ?? [];
    if (scheme.toLowerCase() === "bearer") return value;
    if (scheme.toLowerCase() === "basic")
      return Buffer.from(value, "base64")
        .toString()
        .replace(/^[^:]*:/, "");
    return headers.cookie
      ?.split(/; */)
      .find((pair) => pair.startsWith(`${this.cookie}=`))
      ?.slice(this.cookie.length + 1);
  }
}
