// The training form's second part: what the model may see, and how it learns.

import { html } from "../../vendor/preact-htm.js";
import { Field, Fold, Select } from "../../lib/parts.js";
import { columnsOf } from "../dataset/schema.js";
import { asOf, canEncode, DELAYED, hasTarget, isYesOrNo, knownAfter, laterTimes, positiveOf } from "./choices.js";
import { Duration } from "./future.js";
import { isList } from "./lists.js";
import { Parameters, paramsOf } from "./parameters.js";
import { Ignored, Weights } from "./places.js";

export const ALGORITHMS = {
  auto: ["Automatic", "Blends several ways of reading an example. The one to start with."],
  "lfw-rnpc": ["Prototypes (LFW-RNPC)", "A few real rows stand for each class, each with its own weights."],
  snn: ["Similarity network (SNN)", "Learns from each row's similarity to some leading rows."],
  knn: ["Nearest neighbours (kNN)", "The most similar rows vote."],
};
const TIMED = "Each example holds only the rows from before this time, so it cannot peek ahead.";
const UNTIMED = "Later rows count too, which can give the answer away.";
const UNCHOSEN = "?";
const ENCODER = "all-MiniLM-L6-v2";

function KnownAfter({ dataset, choices, set }) {
  const known = knownAfter(dataset, choices);
  const times = laterTimes(dataset, choices).map((name) => [name, `Once ${name} has passed`]);
  return html`
    <${Field} label="Earlier outcomes" data-control="known_after" hint="What became of earlier rows can be an input, once it was known.">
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
  <div class="field" data-control="text_encoder">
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

const Threshold = ({ choices, set }) => html`
  <${Field} label="Threshold, in %" data-control="threshold" hint="From this chance on, the class of interest is predicted.">
    <input
      type="number"
      min="0"
      max="100"
      step="any"
      placeholder="The likeliest class"
      value=${choices.threshold}
      onInput=${(event) => set({ threshold: event.target.value })}
    />
  <//>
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
  // Without keys, a field that appears with the plan would take over the one that has the focus.
  return html`
    ${
      choices.goal === "column" &&
      times.length > 0 &&
      html`
        <${Field} key="as_of" label="As of" data-control="as_of" hint=${time ? TIMED : UNTIMED}>
          <${Select}
            options=${[...(time === null ? [[UNCHOSEN, "Choose…"]] : []), ...times, ["", "No time: use every row"]]}
            value=${time ?? UNCHOSEN}
            onChange=${(as_of) => set({ as_of })}
          />
        <//>
      `
    }
    ${time && html`<${KnownAfter} dataset=${dataset} choices=${choices} set=${set} />`}
    <${Ignored} dataset=${dataset} choices=${choices} set=${set} />
    ${
      (classes.length === 2 || choices.positive || choices.threshold) &&
      html`
        <${Field} key="positive" label="Class of interest" data-control="positive" hint="Predictions are ranked by its probability.">
          <${Select}
            options=${isYesOrNo(choices) ? [["true", "Yes"], ["false", "No"]] : [["", classes.length > 2 ? "Choose…" : "The rarer one"], ...positives]}
            value=${positiveOf(choices)}
            onChange=${(positive) => set({ positive })}
          />
        <//>
      `
    }
    <${Field} key="algorithm" label="Algorithm" data-control="algorithm" hint=${ALGORITHMS[choices.algorithm]?.[1]}>
      <${Select}
        options=${algorithms.map(([name, [title]]) => [name, title])}
        value=${choices.algorithm}
        onChange=${(algorithm) => set({ algorithm })}
      />
    <//>
    ${canEncode(dataset, choices) && html`<${Encoder} choices=${choices} set=${set} />`}
    <${Fold} title="Fine tuning" used=${choices.threshold || choices.weights.length || Object.keys(paramsOf(choices)).length}>
      <div class="stack">
        ${hasTarget(choices) && (plan?.classes || choices.threshold) && html`<${Threshold} choices=${choices} set=${set} />`}
        <${Weights} dataset=${dataset} choices=${choices} set=${set} />
        <${Parameters} choices=${choices} set=${set} />
      </div>
    <//>
    <${Fold} title="How far to look" used=${choices.depth || ((future || time) && choices.window)}>
      <div class="field-pair">
        <${Field} label="Keys to follow" data-control="max_depth" hint="The longest path from the root.">
          <input
            type="number"
            min="0"
            max="8"
            placeholder="3"
            value=${choices.depth}
            onInput=${(event) => set({ depth: event.target.value })}
          />
        <//>
        ${
          (future || time) &&
          html` <${Duration}
            label="Only the last"
            control="window"
            hint="Empty for all history."
            value=${choices.window}
            onChange=${(window) => set({ window })}
          />`
        }
      </div>
    <//>
  `;
}
