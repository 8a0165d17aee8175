// The training form's first part: what the model is to answer.

import { html } from "../../vendor/preact-htm.js";
import { Conditions } from "../../lib/conditions.js";
import { Field, Select } from "../../lib/parts.js";
import { counted } from "../../lib/format.js";
import { targetsOf } from "./choices.js";
import { FutureFields, futureSentence } from "./future.js";

const GOALS = [
  ["column", "Predict a column", "A class or a number"],
  ["future", "Predict the future", "Events, or items to recommend"],
  ["segments", "Find segments", "Groups of like rows"],
  ["similar", "Find look-alikes", "Rows like a given one"],
];
const TASKS = [
  ["", "Work it out"],
  ["regression", "Amounts"],
  ["classification", "Classes"],
];

// What was chosen for one question may not fit the next.
const NEW_QUESTION = { task: "", positive: "", threshold: "", algorithm: "auto", kept: [] };
const NEW_ROOT = { ...NEW_QUESTION, target: "", path: [], where: [], among: [], ignore: [], weights: [], as_of: null, known_after: "" };

/** A request's question, read back in words. */
export function sentence({ root, target, task, params }) {
  if (typeof target === "string") return `For each ${root}: what is its ${target}?`;
  if (target) return futureSentence(root, target);
  if (task !== "clustering") return `Which rows of ${root} are most like a given one?`;
  return `Which ${params?.segments ? counted(params.segments, "group") : "groups"} do the rows of ${root} fall into?`;
}

function ColumnFields({ dataset, choices: { root, target, task }, set }) {
  const table = dataset.tables[root];
  const options = targetsOf(table).map((name) => [name, `${name} (${table.columns[name].kind})`]);
  if (!options.length) return html`<p class="notice">${root} has no column of classes or numbers to predict.</p>`;
  return html`
    <${Field} label="Column to predict" hint="Rows where it is empty are not learnt from, and can be predicted.">
      <${Select}
        options=${[["", "Choose…"], ...options]}
        value=${target}
        onChange=${(chosen) => set({ ...NEW_QUESTION, target: chosen })}
      />
    <//>
    ${
      table.columns[target]?.kind === "numeric" &&
      html`<${Field} label="Its numbers are">
        <${Select} options=${TASKS} value=${task} onChange=${(chosen) => set({ ...NEW_QUESTION, task: chosen })} />
      <//>`
    }
  `;
}

const SegmentFields = ({ choices, set }) => html`
  <${Field} label="Number of segments" data-control="segments" hint="Leave it empty for the number that fits best.">
    <input
      type="number"
      min="1"
      max="200"
      value=${choices.segments}
      onInput=${(event) => set({ segments: event.target.value })}
    />
  <//>
`;

function Among({ dataset, choices: { root, goal, target, among }, set }) {
  const columns = Object.entries(dataset.tables[root].columns).filter(([name]) => goal !== "column" || name !== target);
  return html`
    <div class="field among" data-control="train_keys">
      <span>Only among</span>
      <${Conditions}
        key=${root}
        label="Only among"
        columns=${Object.fromEntries(columns)}
        related=${{ dataset, table: root }}
        where=${among}
        onChange=${(among) => set({ among })}
      />
      <small>Whom the question is about, such as recent buyers. Each row is judged as it was at the time.</small>
    </div>
  `;
}

export function Question({ dataset, choices, set }) {
  const Fields = { column: ColumnFields, future: FutureFields, segments: SegmentFields }[choices.goal];
  const roots = Object.entries(dataset.tables).map(([name, { rows }]) => [name, `${name} (${counted(rows, "row")})`]);
  return html`
    <div class="goals" role="radiogroup" aria-label="Goal">
      ${GOALS.map(
        ([goal, title, text]) => html`
          <label>
            <input
              type="radio"
              name="goal"
              checked=${choices.goal === goal}
              onChange=${() => set({ ...NEW_QUESTION, goal, as_of: null })}
            />
            <b>${title}</b><small>${text}</small>
          </label>
        `,
      )}
    </div>
    <${Field}
      label="For each row of"
      hint="The root table. Each of its rows, with all that its keys reach, is one example."
    >
      <${Select}
        options=${[["", "Choose…"], ...roots]}
        value=${choices.root}
        onChange=${(root) => set({ ...NEW_ROOT, root })}
      />
    <//>
    ${choices.root && Fields && html`<${Fields} dataset=${dataset} choices=${choices} set=${set} />`}
    ${choices.root && html`<${Among} dataset=${dataset} choices=${choices} set=${set} />`}
  `;
}
