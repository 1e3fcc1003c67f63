import { useEffect, useState } from "preact/hooks";

// What the reader has chosen on a page is kept in the browser's history entry, so that Back finds it again.

const RESTORE_MS = 3000;

function keep(key: string, value: unknown): void {
  history.replaceState({ ...history.state, [key]: value }, "");
}

/** Like `useState`, for one page. */
export function useKept<T>(key: string, first: T): [T, (value: T) => void] {
  const [value, setValue] = useState<T>(history.state?.[key] ?? first);
  return [
    value,
    (next): void => {
      keep(key, next);
      setValue(next);
    },
  ];
}

/** A page grows as its parts load, so this follows it until the place is there. */
function scrollBack(top: number, hash: string, until: number): void {
  scrollTo(0, top);
  if (Math.abs(scrollY - top) > 1 && performance.now() < until)
    requestAnimationFrame(() => location.hash === hash && scrollBack(top, hash, until));
}

/** Every view has its own address, after the #. */
export function usePath(): string[] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    history.scrollRestoration = "manual";
    for (const type of ["scrollend", "click"]) addEventListener(type, () => keep("top", scrollY), true);
    addEventListener("hashchange", () => {
      const top: number = history.state?.top ?? 0;
      setHash(location.hash);
      requestAnimationFrame(() => {
        document.querySelector("h1")?.focus({ preventScroll: true });
        scrollBack(top, location.hash, performance.now() + RESTORE_MS);
      });
    });
  }, []);
  return hash.split("/").slice(1);
}
