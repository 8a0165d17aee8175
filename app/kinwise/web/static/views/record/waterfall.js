// A prediction's reasons, as steps from the average score to its own.

import { html } from "../../vendor/preact-htm.js";
import { classColor, COLORS } from "../../lib/chart.js";
import { number } from "../../lib/format.js";
import { AttributeName, attributeValue } from "../../lib/attribute-words.js";
import { chance } from "./outcomes.js";

const NEGLIGIBLE = 0.0005;

/** With two classes, the explanation as one of `label`: what raises one probability lowers the other as much. */
export function explanationFor(model, explanation, label) {
  if (model.task !== "classification" || model.classes.length > 2 || label === explanation.for) return explanation;
  const { score, base, rest, reasons } = explanation;
  const turned = reasons.map((reason) => ({ ...reason, effect: -reason.effect }));
  return { ...explanation, for: label, score: 1 - score, base: 1 - base, rest: -rest, reasons: turned };
}

export function scoreName({ task }, explanation) {
  if (task === "regression") return "predicted value";
  return `${task === "clustering" ? "similarity to segment" : "probability of"} ${explanation.for}`;
}

function stepsOf({ base, rest, reasons }) {
  let reached = base;
  return [...reasons, { effect: rest }].map((reason) => ({ reason, from: reached, to: (reached += reason.effect) }));
}

/** The least and the greatest score that these explanations pass, so that they can share a scale. */
export function extentOf(...explanations) {
  const scores = explanations.flatMap((each) => [each.base, ...stepsOf(each).map((step) => step.to)]);
  return [Math.min(...scores), Math.max(...scores)];
}

/** When `compact`, the typical values are left out. */
export function Waterfall({ model, explanation, label, extent = extentOf(explanation), compact }) {
  const [low, high] = extent;
  const place = (score) => (high > low ? (100 * (score - low)) / (high - low) : 50);
  const [level, size] =
    model.task === "regression" ? [number, number] : [chance, (effect) => (100 * effect).toFixed(1)];
  const least = model.task === "regression" ? NEGLIGIBLE * (high - low) : NEGLIGIBLE;
  const signed = (effect) => (Math.abs(effect) <= least ? "0" : `${effect < 0 ? "−" : "+"}${size(Math.abs(effect))}`);
  const up = model.task === "classification" ? classColor(model, explanation.for) : COLORS[1];
  const down = up === COLORS[0] ? COLORS[1] : COLORS[0];
  const values = compact ? 1 : 2;

  const end = (name, score) =>
    html`<tr class="end">
      <th scope="row" colspan=${1 + values}>${name}</th>
      <td class="track">
        <div><i style=${{ left: `${place(score)}%` }} /></div>
      </td>
      <td class="number">${level(score)}</td>
    </tr>`;

  function step({ reason, from, to }) {
    const [left, right] = [place(Math.min(from, to)), place(Math.max(from, to))];
    const bar = { left: `${left}%`, width: `${right - left}%`, background: to > from ? up : down };
    const value = (field) => (reason.column || reason.summary ? attributeValue(reason, reason[field]) : "");
    return html`<tr>
      <th scope="row">${reason.attribute ? html`<${AttributeName} item=${reason} />` : "Everything else"}</th>
      <td class="number clip value" title=${value("value")}>${value("value")}</td>
      ${!compact && html`<td class="number clip muted" title=${value("typical")}>${value("typical")}</td>`}
      <td class="track">
        <div><span style=${bar} /><i style=${{ left: `${place(to)}%` }} /></div>
      </td>
      <td class="number">${signed(reason.effect)}</td>
    </tr>`;
  }

  return html`
    <table class="waterfall" aria-label=${label}>
      <thead>
        <tr>
          <th scope="col">Reason</th>
          <th scope="col" class="number">Value</th>
          ${!compact && html`<th scope="col" class="number">Typical</th>`}
          <th scope="col" colspan="2" class="number">
            ${model.task === "regression" ? "Effect" : "Effect, in points"}
          </th>
        </tr>
      </thead>
      <tbody>
        ${end(`An average ${model.request.root}`, explanation.base)} ${stepsOf(explanation).map(step)}
        ${end(`This ${model.request.root}: ${scoreName(model, explanation)}`, explanation.score)}
      </tbody>
    </table>
  `;
}
