// A prediction's reasons, as steps from the score of a typical example to its own.

import { html } from "../../vendor/preact-htm.js";
import { classColor, COLORS } from "../../lib/chart.js";
import { number } from "../../lib/format.js";
import { amount, classWords } from "../../lib/words.js";
import { chance } from "./outcomes.js";
import { Behind, Said } from "./reason.js";

const NEGLIGIBLE = 0.0005;

/** With two classes, the explanation as one of `label`: what raises one probability lowers the other as much. */
export function explanationFor(model, explanation, label) {
  if (model.task !== "classification" || model.classes.length > 2 || label === explanation.for) return explanation;
  const { score, base, rest, reasons } = explanation;
  const turned = reasons.map((reason) => ({ ...reason, effect: -reason.effect }));
  return { ...explanation, for: label, score: 1 - score, base: 1 - base, rest: -rest, reasons: turned };
}

export function scoreName(model, explanation) {
  if (model.task === "regression") return `predicted ${model.wording.target}`;
  if (model.task === "clustering") return `similarity to segment ${explanation.for}`;
  return classWords(model, explanation.for).chance;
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

/** An effect with its sign: in points, unless a number is predicted. One of `least` or less is 0. */
export function effectText({ task }, effect, least = 0) {
  const size = task === "regression" ? number(Math.abs(effect)) : (100 * Math.abs(effect)).toFixed(1);
  return Math.abs(effect) <= least ? "0" : `${effect < 0 ? "−" : "+"}${size}`;
}

export function effectColor(model, explanation, effect) {
  const up = model.task === "classification" ? classColor(model, explanation.for) : COLORS[1];
  if (effect > 0) return up;
  return up === COLORS[0] ? COLORS[1] : COLORS[0];
}

/** `row` is the record's own. When `compact`, the rows and texts behind the reasons are left out. */
export function Waterfall({ model, explanation, label, row, extent = extentOf(explanation), compact }) {
  const [low, high] = extent;
  const place = (score) => (high > low ? (100 * (score - low)) / (high - low) : 50);
  const level = model.task === "regression" ? (value) => amount(model, value) : chance;
  const least = model.task === "regression" ? NEGLIGIBLE * (high - low) : NEGLIGIBLE;

  // Rows differ in height, so each draws its own half of the lines to its neighbours.
  const lines = (from, to) =>
    html`<i class="started" style=${{ left: `${place(from)}%` }} /><i
        class="reached"
        style=${{ left: `${place(to)}%` }}
      />`;
  const end = (name, score) =>
    html`<tr class="end">
      <th scope="row">${name}</th>
      <td class="track">
        <div>${lines(score, score)}</div>
      </td>
      <td class="number">${level(score)}</td>
    </tr>`;

  function step({ reason, from, to }) {
    const [left, right] = [place(Math.min(from, to)), place(Math.max(from, to))];
    const background = effectColor(model, explanation, reason.effect);
    const bar = { left: `${left}%`, width: `${right - left}%`, background };
    return html`<tr>
      <th scope="row" title=${reason.attribute}>
        <${Said} text=${reason.text ?? "Everything else"} />
        ${reason.text && !compact && html`<${Behind} reason=${reason} row=${row} />`}
      </th>
      <td class="track">
        <div>${lines(from, to)}<span style=${bar} /></div>
      </td>
      <td class="number">${effectText(model, reason.effect, least)}</td>
    </tr>`;
  }

  return html`
    <table class="waterfall" aria-label=${label}>
      <thead>
        <tr>
          <th scope="col">Reason</th>
          <th scope="col" colspan="2" class="number">
            ${model.task === "regression" ? "Effect" : "Effect, in points"}
          </th>
        </tr>
      </thead>
      <tbody>
        ${end("With typical values throughout", explanation.base)} ${stepsOf(explanation).map(step)}
        ${end(`This ${model.request.root}: ${scoreName(model, explanation)}`, explanation.score)}
      </tbody>
    </table>
  `;
}
