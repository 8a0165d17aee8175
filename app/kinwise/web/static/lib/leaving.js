// Acting when the user moves on from a group of controls.

import { useLayoutEffect, useRef } from "../vendor/preact-htm.js";

/** Calls `act()` on a press or a focus outside `box`, before that has any other effect. An `inner` box goes first. */
export function useLeaving(box, act, inner = false) {
  const latest = useRef();
  latest.current = act;
  useLayoutEffect(() => {
    const stop = new AbortController();
    const check = ({ target }) => box.current.contains(target) || latest.current();
    for (const type of ["pointerdown", "focusin"])
      (inner ? window : document).addEventListener(type, check, { capture: true, signal: stop.signal });
    return () => stop.abort();
  }, []);
}
