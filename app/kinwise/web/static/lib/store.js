// A value that outlives any one view.

import { useLayoutEffect, useState } from "../vendor/preact-htm.js";

/** `use()` gives the value, and draws its component again whenever that is `set`. */
export function store(value) {
  const readers = new Set();
  return {
    get: () => value,
    set(next) {
      if (next === value) return;
      value = next;
      for (const redraw of readers) redraw({});
    },
    use() {
      const [, redraw] = useState();
      useLayoutEffect(() => {
        readers.add(redraw);
        return () => readers.delete(redraw);
      }, []);
      return value;
    },
  };
}
