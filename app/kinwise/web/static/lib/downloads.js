// Saving a list as a file: all of it, or its first rows.

import { html, useRef } from "../vendor/preact-htm.js";
import { download } from "./api.js";

const MOST_ROWS = 100_000;

/**
 * `saving` is a `useAction`. The file is named after the request's model and route. With a `noun`, one can choose how
 * many of those it holds.
 */
export function Downloads({ request, saving, noun }) {
  const count = useRef();

  function save(format) {
    if (saving.busy || count.current?.reportValidity() === false) return;
    const limit = count.current?.valueAsNumber || null;
    const filename = `${request.path.slice(1).join("-")}${limit ? `-top-${limit}` : ""}.${format}`;
    saving.run(() => download({ ...request, query: { ...request.query, format, limit } }, filename));
  }

  const button = (label) =>
    html`<button
      type="button"
      aria-label=${`Download ${label}`}
      aria-disabled=${String(saving.busy)}
      onClick=${() => save(label.toLowerCase())}
    >
      ↓ ${label}
    </button>`;
  return html`
    <div class="downloads row" role="group" aria-label="Download">
      ${
        noun &&
        html`<label class="row">
          <span class="muted">Top</span>
          <input ref=${count} type="number" min="1" max=${MOST_ROWS} placeholder="all" aria-label=${`Top ${noun}s to download`} />
        </label>`
      }
      ${["CSV", "Parquet"].map(button)}
    </div>
  `;
}
