// Lists of tables and columns: those to leave out, and those to weight. Each line counts as soon as it is chosen.

import { html, useRef } from "../../vendor/preact-htm.js";
import { Select } from "../../lib/parts.js";
import { pathsFrom } from "../../lib/paths.js";
import { columnsOf } from "../dataset/schema.js";

const USUAL_WEIGHT = "2";

const idOf = ({ table, path, column }) => JSON.stringify({ table, path, column }, (_, value) => value ?? undefined);

function placeText({ table, path, column }) {
  const owner = table ?? path?.join(" → ");
  return column ? [owner, column].filter(Boolean).join(".") : `all of ${owner}`;
}

/** The tables that the question reaches, and their columns. */
function placesOf(dataset, { root, target, goal, depth }) {
  const reached = pathsFrom(dataset, root, Math.min(Number(depth) || 3, 6)).map(({ table }) => table);
  return [...new Set([root, ...reached])].flatMap((table) => {
    const columns = columnsOf(dataset.tables[table], "numeric", "nominal", "ordinal", "boolean", "datetime", "text");
    const inputs = columns.filter((column) => !(goal === "column" && table === root && column === target));
    return [...(table === root ? [] : [{ table }]), ...inputs.map((column) => ({ table, column }))];
  });
}

/** A line for each of the `chosen`, and a blank one. That keeps the focus once chosen, so arrow keys can go on. */
function Places({ control, label, hint, purpose, offered, chosen, fresh, onChange, beside }) {
  const box = useRef();
  function line(place, n) {
    const free = offered.filter((each) => !chosen.some((other) => other !== place && idOf(other) === idOf(each)));
    const options = new Map([...free, ...(place ? [place] : [])].map((each) => [idOf(each), placeText(each)]));
    const put = (next) => onChange(chosen.toSpliced(n, 1, ...next));
    const weighted = fresh && { weight: place?.weight ?? fresh };
    function remove() {
      put([]);
      box.current.querySelectorAll("select")[n].focus();
    }
    return html`<div class="row" key=${n}>
      <${Select}
        aria-label=${place ? `${label}, line ${n + 1}` : `Table or column to ${purpose}`}
        options=${[["", place ? "Nothing" : chosen.length ? "Another…" : "Nothing"], ...options]}
        value=${place ? idOf(place) : ""}
        onChange=${(id) => put(id ? [{ ...JSON.parse(id), ...weighted }] : [])}
      />
      ${place && beside?.(place, (changed) => put([changed]))}
      ${place && html`<button type="button" class="quiet" aria-label=${`Remove: ${placeText(place)}`} onClick=${remove}>×</button>`}
    </div>`;
  }
  return html`<div class="field places" role="group" aria-label=${label} data-control=${control} ref=${box}>
    <span>${label}</span>
    ${[...chosen, null].map(line)}
    <small>${hint}</small>
  </div>`;
}

export const Ignored = ({ dataset, choices, set }) => html`<${Places}
  control="ignore"
  label="Leave out"
  purpose="leave out"
  hint=${
    ["column", "future"].includes(choices.goal)
      ? "Whatever would not be known when you ask, such as a column filled in afterwards."
      : "Whatever should not make two rows alike."
  }
  offered=${placesOf(dataset, choices)}
  chosen=${choices.ignore}
  onChange=${(ignore) => set({ ignore })}
/>`;

const weightInput = (place, change) => html`<input
  type="number"
  min="0"
  max="1000000"
  step="any"
  required
  aria-label=${`Weight of ${placeText(place)}`}
  value=${place.weight}
  onInput=${(event) => change({ ...place, weight: event.target.value })}
/>`;

export const Weights = ({ dataset, choices, set }) => html`<${Places}
  control="weights"
  label="Weights"
  purpose="weight"
  hint="How much it counts when rows are compared. Everything else has 1, and 0 removes it."
  offered=${placesOf(dataset, choices)}
  chosen=${choices.weights}
  fresh=${USUAL_WEIGHT}
  onChange=${(weights) => set({ weights })}
  beside=${weightInput}
/>`;
