// The training form's second part: what the model may see, and how it learns.

import { html, useState } from "../../vendor/preact-htm.js";
import { Field, Select } from "../../lib/parts.js";
import { pathsFrom } from "../../lib/paths.js";
import { columnsOf } from "../dataset/schema.js";
import { asOf, canEncode, DELAYED, isYesOrNo, knownAfter, laterTimes, positiveOf } from "./choices.js";
import { Duration } from "./future.js";
import { isList } from "./lists.js";

const ALGORITHMS = {
  auto: ["Automatic", "Blends several ways of reading an example. The one to start with."],
  "lfw-rnpc": ["Prototypes (LFW-RNPC)", "A few real rows stand for each class, each with its own weights."],
  snn: ["Similarity network (SNN)", "Learns from each row's similarity to some leading rows."],
  knn: ["Nearest neighbours (kNN)", "The most similar rows vote."],
};
const TIMED = "Each example holds only the rows from before this time, so it cannot peek ahead.";
const UNTIMED = "Later rows count too, which can give the answer away.";
const UNCHOSEN = "?";
const ENCODER = "all-MiniLM-L6-v2";

const placeText = ({ table, column }) => (column ? `${table}.${column}` : `all of ${table}`);

function Ignored({ dataset, choices: { root, target, goal, ignore, depth }, set }) {
  const reached = pathsFrom(dataset, root, Math.min(Number(depth) || 3, 6)).map(({ table }) => table);
  const placesOf = (table) => {
    const columns = columnsOf(dataset.tables[table], "numeric", "nominal", "ordinal", "boolean", "datetime", "text");
    const inputs = columns.filter((column) => !(goal === "column" && table === root && column === target));
    return [...(table === root ? [] : [{ table }]), ...inputs.map((column) => ({ table, column }))];
  };
  const [chosen, setChosen] = useState("");
  const free = (place) =>
    !ignore.some((each) => each.table === place.table && (!each.column || each.column === place.column));
  const places = [...new Set([root, ...reached])].flatMap(placesOf).filter(free);
  const options = places.map((place) => [JSON.stringify(place), placeText(place)]);
  const offered = options.some(([value]) => value === chosen);
  return html`
    <div class="field leave-out">
      <span>Leave out</span>
      <div class="row">
        <${Select}
          aria-label="Table or column to leave out"
          options=${[["", "Choose a table or column…"], ...options]}
          value=${offered ? chosen : ""}
          onChange=${setChosen}
        />
        <button type="button" onClick=${() => offered && set({ ignore: [...ignore, JSON.parse(chosen)] })}>
          Leave out
        </button>
      </div>
      <small>Whatever would not be known when you ask, such as a column filled in afterwards.</small>
      ${
        ignore.length > 0 &&
        html`<div class="row wrap">
          ${ignore.map(
            (place) => html`
              <span class="condition">
                <span class="clip">${placeText(place)}</span>
                <button
                  type="button"
                  aria-label=${`Put back ${placeText(place)}`}
                  onClick=${() => set({ ignore: ignore.filter((each) => each !== place) })}
                >
                  ×
                </button>
              </span>
            `,
          )}
        </div>`
      }
    </div>
  `;
}

function KnownAfter({ dataset, choices, set }) {
  const known = knownAfter(dataset, choices);
  const times = laterTimes(dataset, choices).map((name) => [name, `Once ${name} has passed`]);
  return html`
    <${Field} label="Earlier outcomes" hint="What became of earlier rows can be an input, once it was known.">
      <${Select}
        options=${[["", "Keep them hidden"], ...times, [DELAYED, "After a fixed time"]]}
        value=${known}
        onChange=${(known_after) => set({ known_after })}
      />
    <//>
    ${
      known === DELAYED &&
      html`<${Duration} label="Known after" required value=${choices.delay} onChange=${(delay) => set({ delay })} />`
    }
  `;
}

const Encoder = ({ choices, set }) => html`
  <div class="field">
    <label class="row tick">
      <input
        type="checkbox"
        checked=${Boolean(choices.encoder)}
        onChange=${(event) => set({ encoder: event.target.checked ? ENCODER : "" })}
      />
      Read texts with a sentence encoder
    </label>
    <small>${ENCODER} compares texts by meaning. It is slower, and the server needs the text extra.</small>
  </div>
`;

/** `plan` is the latest one, if any: it tells the task and the classes. */
export function Options({ dataset, choices, set, plan }) {
  if (isList(choices)) return html`<${Ignored} dataset=${dataset} choices=${choices} set=${set} />`;
  const future = choices.goal === "future";
  const times = columnsOf(dataset.tables[choices.root], "datetime");
  const time = asOf(dataset, choices);
  const classes = Object.keys(plan?.classes ?? {});
  const positives = [...new Set([...classes, choices.positive].filter(Boolean))];
  const algorithms = Object.entries(ALGORITHMS).filter(
    ([name]) => name !== "lfw-rnpc" || plan?.classes || name === choices.algorithm,
  );
  return html`
    ${
      !future &&
      times.length > 0 &&
      html`
        <${Field} label="As of" hint=${time ? TIMED : UNTIMED}>
          <${Select}
            options=${[...(time === null ? [[UNCHOSEN, "Choose…"]] : []), ...times, ["", "No time: use every row"]]}
            value=${time ?? UNCHOSEN}
            onChange=${(as_of) => set({ as_of })}
          />
        <//>
      `
    }
    ${choices.goal === "column" && time && html`<${KnownAfter} dataset=${dataset} choices=${choices} set=${set} />`}
    <${Ignored} dataset=${dataset} choices=${choices} set=${set} />
    ${
      (classes.length === 2 || choices.positive) &&
      html`
        <${Field} label="Class of interest" hint="Predictions are ranked by its probability.">
          <${Select}
            options=${isYesOrNo(choices) ? ["true", "false"] : [["", "The rarer one"], ...positives]}
            value=${positiveOf(choices)}
            onChange=${(positive) => set({ positive })}
          />
        <//>
      `
    }
    <${Field} label="Algorithm" hint=${ALGORITHMS[choices.algorithm]?.[1]}>
      <${Select}
        options=${algorithms.map(([name, [title]]) => [name, title])}
        value=${choices.algorithm}
        onChange=${(algorithm) => set({ algorithm })}
      />
    <//>
    ${canEncode(dataset, choices) && html`<${Encoder} choices=${choices} set=${set} />`}
    <details class="more">
      <summary>How far to look</summary>
      <div class="field-pair">
        <${Field} label="Keys to follow" hint="The longest path from the root.">
          <input
            type="number"
            min="0"
            placeholder="3"
            value=${choices.depth}
            onInput=${(event) => set({ depth: event.target.value })}
          />
        <//>
        ${
          (future || time) &&
          html` <${Duration}
            label="Only the last"
            hint="Empty for all history."
            value=${choices.window}
            onChange=${(window) => set({ window })}
          />`
        }
      </div>
    </details>
  `;
}
