// One page of rows beside their predictions, sortable by any column.

import { html } from "../../vendor/preact-htm.js";
import { classColor } from "../../lib/chart.js";
import { cell, keyText } from "../../lib/format.js";
import { Badge } from "../../lib/parts.js";
import { to } from "../../lib/routes.js";
import { amount, capitalised, classOptions, classWords, predictedText } from "../../lib/words.js";
import { chance, Meter, Outcome } from "./outcomes.js";
import { Said } from "./reason.js";
import { effectColor, effectText, explanationFor, scoreName } from "./waterfall.js";

const FIRST_REASONS = 3;
const CLOSE = 0.95;

/** The columns that predictions add, by the API's names. They are described as a table's are, and `show` an item. */
export function outcomeColumns(model, interest) {
  if (!model.task) return {};
  const outcome = (label, field) => ({
    label,
    ...(model.classes ? { kind: "nominal", levels: classOptions(model) } : { kind: "numeric" }),
    show: (item) => html`<${Outcome} model=${model} value=${item[field]} />`,
  });
  if (model.task === "clustering") return { _prediction: outcome("Segment", "prediction") };
  const _actual = outcome("Actual", "actual");
  if (model.task === "regression") {
    const predicted = ({ prediction }, items) => {
      const sizes = items.map((item) => Math.abs(item.prediction));
      const [least, most] = [Math.min(...sizes), Math.max(...sizes)];
      // Bars from zero would all look full for values that lie close together, such as years.
      const bar = least < CLOSE * most && html`<${Meter} share=${Math.abs(prediction) / most} />`;
      return html`${bar}<b class="figure">${amount(model, prediction)}</b>`;
    };
    const bound = (label, end) => ({ label, kind: "numeric", show: ({ interval }) => amount(model, interval?.[end]) });
    const _prediction = { label: "Predicted", kind: "numeric", show: predicted };
    return { _prediction, _low: bound("90% from", 0), _high: bound("90% to", 1), _actual };
  }
  const probability = ({ probabilities, prediction }) => {
    const label = interest ?? prediction;
    return html`<${Meter} share=${probabilities[label]} color=${classColor(model, label)} />
      <b class="figure">${chance(probabilities[label])}</b>`;
  };
  const [name, label] =
    interest === null
      ? ["_probability", "Probability"]
      : [`_probability_${interest}`, capitalised(classWords(model, interest).chance)];
  return {
    [name]: { label, kind: "numeric", unit: "percent", show: probability },
    _prediction: outcome("Predicted", "prediction"),
    _actual,
  };
}

const alignment = ({ kind }) => (kind === "numeric" ? "number" : "");

/** With two classes, their effects are on the probability that the list shows. */
function FirstReasons({ model, item, interest }) {
  const explanation = explanationFor(model, item.explanation, interest ?? item.explanation.for);
  const line = ({ text, effect }) =>
    html`<li>
      <b
        style=${{ color: effectColor(model, explanation, effect) }}
        title="Effect on the ${scoreName(model, explanation)}"
      >
        ${effectText(model, effect)}
      </b>
      <span><${Said} text=${text} /></span>
    </li>`;
  return html`<ol class="first-reasons">
    ${explanation.reasons.slice(0, FIRST_REASONS).map(line)}
    ${!explanation.reasons.length && html`<li class="muted">No single value stands out</li>`}
    ${explanation.evidence?.agrees === false && html`<li><${Badge} tone="warn">The evidence disagrees<//></li>`}
  </ol>`;
}

export function PredictionTable({ model, root, items, listing: { outcomes, interest, sort, at }, change }) {
  const trained = {
    label: "Trained on",
    show: (item) => (item.in_training ? html`<span class="muted">yes</span>` : html`<${Badge} tone="info">no<//>`),
  };
  const rowOf = (item) => (model.task ? item.row : item);
  const own = Object.entries(root.columns)
    .filter(([name]) => !root.keys.includes(name) && name !== model.request.target)
    .map(([name, { kind }]) => [name, { kind, show: (item) => cell(rowOf(item)[name]), own: true }]);
  const reasons = {
    label: "Main reasons",
    show: (item) => html`<${FirstReasons} model=${model} item=${item} interest=${interest} />`,
  };
  const added = { ...outcomes, ...(items[0].explanation && { _reasons: reasons }), _in_training: trained };
  const columns = [...Object.entries(model.task ? added : {}), ...own];

  function heading([name, column]) {
    if (column === reasons) return html`<th scope="col">${column.label}</th>`;
    const order = { __proto__: null, [name]: "ascending", [`-${name}`]: "descending" }[sort];
    const descend = order ? order === "ascending" : column.kind === "numeric";
    return html`<th scope="col" class=${alignment(column)} aria-sort=${order}>
      <button class="sort ${column.unit ? "wordy" : "clip"}" onClick=${() => change({ sort: descend ? `-${name}` : name })}>
        ${column.label ?? name}
      </button>
    </th>`;
  }

  function line(item) {
    const key = root.keys.map((name) => rowOf(item)[name]);
    return html`<tr>
      <th scope="row" class="clip"><a href=${to.record(model.name, key, at)}>${keyText(key)}</a></th>
      ${columns.map(([, column]) => {
        const content = column.show(item, items);
        if (column === reasons) return html`<td>${content}</td>`;
        return html`<td class="clip ${alignment(column)}" title=${column.own && content}>${content}</td>`;
      })}
    </tr>`;
  }

  return html`
    ${items[0].at && html`<p class="muted">${predictedText(model)}, from ${items[0].at}.</p>`}
    <div class="scroll pinned">
      <table aria-label=${model.task ? "Predictions" : "Rows"}>
        <thead>
          <tr>
            ${[[root.keys[0], { label: keyText(root.keys) }], ...columns].map(heading)}
          </tr>
        </thead>
        <tbody>
          ${items.map(line)}
        </tbody>
      </table>
    </div>
  `;
}
