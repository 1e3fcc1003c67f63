import type { Client } from "../../api/client.ts";
import * as routes from "../../api/owner-routes.ts";
import type { Route } from "../../api/route.ts";
import type { Api } from "../api.ts";

/** Calls a server that can act on the run: its live one, or one that is started for just this. */
export type AsOwner = <T>(act: (client: Client) => Promise<T>) => Promise<T>;

/**
 * The dashboard's actions under `pfc open`. That process cannot write the journal, so it passes each action on to a
 * server that can.
 */
export function passedOnRoutes(api: Api, asOwner: AsOwner): void {
  const actions: Route[] = [routes.stop, routes.steer, routes.dropRule, routes.review, routes.release, routes.revert];
  for (const route of actions) api.on(route, (input, { id }) => asOwner((client) => client.call(route, input, id)));
}
