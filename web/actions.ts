import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { call, isUnanswered, problemOf, Reconnections } from "./server.ts";

interface Shown {
  /** What the server answered. */
  said: string;
  busy: boolean;
  /** The standing rule that the answer is about. */
  rule?: number | null;
}

export interface Action extends Shown {
  /** Calls an owner's route, and says whether that worked. */
  act(event: Event, path: string, body?: object): Promise<boolean>;
}

const DOUBLE_CLICK_MS = 700;
const UNANSWERED = "No answer came, so this may not have been done.";
const NOTHING: Shown = { said: "", busy: false };

export function useAction(): Action {
  const [shown, setShown] = useState(NOTHING);
  const last = useRef({ path: "", until: 0 }).current;
  // An answer goes with the connection that gave it.
  useEffect(() => setShown(NOTHING), [useContext(Reconnections)]);
  const act = async (event: Event, path: string, body: object = {}): Promise<boolean> => {
    event.preventDefault();
    // A double click must not act twice, even if the server has answered the first click before the second comes.
    const asked = path + JSON.stringify(body);
    if (asked === last.path && event.timeStamp < last.until) return false;
    Object.assign(last, { path: asked, until: Number.POSITIVE_INFINITY });
    setShown({ said: "", busy: true });
    try {
      const { message = "", rule } = await call<{ message?: string; rule?: number | null }>(path, body);
      setShown({ said: message, rule, busy: false });
      return true;
    } catch (error) {
      setShown({ said: isUnanswered(error) ? UNANSWERED : problemOf(error), busy: false });
      return false;
    } finally {
      last.until = Math.max(performance.now(), event.timeStamp + DOUBLE_CLICK_MS);
    }
  };
  return { ...shown, act };
}
