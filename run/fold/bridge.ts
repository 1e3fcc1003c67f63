import type { Reducers } from "../state.ts";

export const bridgeReducers: Reducers = {
  bridge_delivery({ bridge }, { id, digest, approval }): void {
    bridge.deliveries.add(id).add(digest);
    if (approval) bridge.approvals.set(`${approval.number}:${approval.commit}`, approval.by);
  },

  bridge_commanded({ bridge }, { comment, measure }): void {
    bridge.commands.add(comment);
    if (measure) bridge.measurable.add(measure);
  },

  bridge_posted({ bridge }, { number, digest, decided }): void {
    bridge.posted.set(number, { digest, decided });
  },

  bridge_paused({ bridge }, { reason }): void {
    bridge.paused = reason;
  },
};
