import { useRef, useState } from "preact/hooks";
import { call, problemOf } from "./server.ts";

export interface Action {
  /** What the server answered. */
  said: string;
  busy: boolean;
  /** Calls an owner's route, and says whether that worked. */
  act(event: Event, path: string, body?: object): Promise<boolean>;
}

const DOUBLE_CLICK_MS = 700;

export function useAction(): Action {
  const [shown, setShown] = useState({ said: "", busy: false });
  const last = useRef({ path: "", until: 0 }).current;
  const act = async (event: Event, path: string, body: object = {}): Promise<boolean> => {
    event.preventDefault();
    // A quick server has answered the first click of two before the second comes.
    const asked = path + JSON.stringify(body);
    if (asked === last.path && event.timeStamp < last.until) return false;
    Object.assign(last, { path: asked, until: Number.POSITIVE_INFINITY });
    setShown({ said: "", busy: true });
    try {
      setShown({ said: (await call<{ message?: string }>(path, body)).message ?? "", busy: false });
      return true;
    } catch (error) {
      setShown({ said: problemOf(error), busy: false });
      return false;
    } finally {
      last.until = Math.max(performance.now(), event.timeStamp + DOUBLE_CLICK_MS);
    }
  };
  return { ...shown, act };
}
