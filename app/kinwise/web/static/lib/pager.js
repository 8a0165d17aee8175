// Moving through a list of the API, a page at a time.

import { html } from "../vendor/preact-htm.js";
import { counted, number } from "./format.js";

/** `cursors` holds that of each page so far, since the service gives only the next one's. */
export function Pager({ reply, size, cursors, onChange, noun = "row" }) {
  const { items, total, next } = reply.data;
  const first = cursors.length * size;
  const move = (changed) => reply.loading || onChange(changed);
  return html`
    <nav class="row spread" aria-label="Pages">
      <span class="muted">${number(first + 1)}–${number(first + items.length)} of ${counted(total, noun)}</span>
      <div class="row">
        <button type="button" disabled=${!cursors.length} onClick=${() => move(cursors.slice(0, -1))}>Previous</button>
        <button type="button" disabled=${!next} onClick=${() => move([...cursors, next])}>Next</button>
      </div>
    </nav>
  `;
}
