// Moving through a list of the API, a page at a time.

import { html, useEffect, useRef, useState } from "../vendor/preact-htm.js";
import { counted, number } from "./format.js";
import { go, withQuery } from "./routes.js";

/** `cursors` holds that of each page so far, since the service gives only the next one's. */
export function Pager({ reply, size, cursors, onChange, noun = "row" }) {
  const { items, total, next } = reply.data;
  // While the next page is on its way, the rows that are shown are still the last one's.
  const first = useRef(0);
  if (!reply.loading) first.current = cursors.length * size;
  const range = `${number(first.current + 1)}–${number(first.current + items.length)}`;
  const move = (changed) => reply.loading || onChange(changed);
  // A button that was disabled under the keyboard would lose it its place.
  const button = (label, changed) =>
    html`<button type="button" aria-disabled=${String(!changed)} onClick=${() => changed && move(changed)}>
      ${label}
    </button>`;
  return html`
    <nav class="pages row spread" aria-label="Pages">
      <span class="muted">${items.length ? range : "None"} of ${counted(total, noun)}</span>
      <div class="row">
        ${button("Previous", cursors.length > 0 && cursors.slice(0, -1))} ${button("Next", next && [...cursors, next])}
      </div>
    </nav>
  `;
}

const tests = (name) => (condition) => condition.column === name || (condition.where ?? []).some(tests(name));

/** The changes to a list's query that its reply calls for, if any, and the reason for them. */
function mending({ data, error, loading }, query, paging) {
  if (!loading && query.has(paging) && data?.items.length === 0)
    return [{ [paging]: null }, "That page is past the end of the list, so this is the first."];
  if (error?.code !== "unknown_column") return [];
  const { column } = error;
  const where = JSON.parse(query.get("where") ?? "[]");
  const kept = where.filter((each) => !tests(column)(each));
  const changes = {
    ...([column, `-${column}`].includes(query.get("sort")) && { sort: null }),
    ...(query.get("by") === column && { by: null, edges: null }),
    ...(kept.length < where.length && { where: kept.length ? JSON.stringify(kept) : null }),
  };
  if (!Object.keys(changes).length) return [];
  return [{ ...changes, [paging]: null }, `There is no longer a column ${column}, so the list does without it.`];
}

/**
 * A link outlives the data that it was made for. This takes out of the URL a sort or a condition on a column that has
 * gone, and a page beyond the end, and says so. `paging` is the name under which the URL holds the cursors.
 */
export function Mended({ reply, query, paging = "cursor" }) {
  const [said, setSaid] = useState({ notes: [] });
  const notes = said.url === location.hash ? said.notes : [];
  useEffect(() => {
    const [changes, note] = mending(reply, query, paging);
    if (!changes) return;
    go(withQuery(changes), { replace: true });
    setSaid({ url: location.hash, notes: [...notes, note] });
  }, [reply.data, reply.error]);
  return notes.length > 0 && html`<p class="notice" role="status">${notes.join(" ")}</p>`;
}
