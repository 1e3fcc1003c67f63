// A clock that stands still while this process is not running. A sleeping laptop must not use up a timeout or a budget.

const TICK_MS = 500;
/** A longer gap between two ticks means that the process was not running. */
const PAUSE_MS = 3000;

let last = performance.now();
let paused = 0;

/** Milliseconds since the process started, without its pauses. */
export function awakeMs(): number {
  const now = performance.now();
  if (now - last > PAUSE_MS) paused += now - last;
  last = now;
  return now - paused;
}

setInterval(awakeMs, TICK_MS).unref();

/** A timeout on that clock. Returns how to cancel it. */
export function afterAwake(ms: number, act: () => void): () => void {
  const due = awakeMs() + ms;
  const look = (): void => {
    const left = due - awakeMs();
    if (left > 0) timer = setTimeout(look, left);
    else act();
  };
  let timer = setTimeout(look, ms);
  return () => clearTimeout(timer);
}
