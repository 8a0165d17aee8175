// A model's scores beside its baseline's, and what each means.

import { html } from "../../vendor/preact-htm.js";
import { MISSING, number, percent } from "../../lib/format.js";
import { classWords, ruleText } from "../../lib/words.js";
import { Badge, Card } from "../../lib/parts.js";
import { Tile } from "./parts.js";

const decimal = (value) => (value == null ? MISSING : value.toFixed(3));
const interest = (model) =>
  model.classes.length === 2 ? `“${classWords(model, model.positive ?? model.classes[0]).name}”` : "a class";

// `better` is the sign of a change for the better. Those with a `meaning` get a tile, and the first is the headline.
const SCORES = {
  auc: {
    title: "Ranking (AUC)",
    short: "AUC",
    meaning: (model) => `How often a row of ${interest(model)} is ranked above another row. 1 is perfect.`,
  },
  accuracy: {
    title: "Accuracy",
    short: "accuracy",
    format: percent,
    meaning: () => "The share of rows that got the right class.",
  },
  balanced_accuracy: {
    title: "Balanced accuracy",
    format: percent,
    meaning: () => "The same, with each class counting equally, however rare it is.",
  },
  average_precision: {
    title: "Average precision",
    meaning: (model) => `How many of the rows ranked highest for ${interest(model)} belong to it.`,
  },
  log_loss: { title: "Log loss", better: -1 },
  brier: { title: "Brier score", better: -1 },
  calibration_error: { title: "Calibration error", better: -1 },
  r2: {
    title: "Variance explained (R²)",
    short: "R²",
    meaning: () => "How much of the target's variation it accounts for. 1 is perfect.",
  },
  mae: {
    title: "Mean error",
    short: "mean error",
    format: number,
    better: -1,
    meaning: () => "How far off a prediction is on average, in the target's units.",
  },
  coverage: {
    title: "Interval coverage",
    format: percent,
    meaning: () => "The share of true values that fell within their predicted interval.",
  },
  mse: { title: "Mean squared error", format: number, better: -1 },
  silhouette: {
    title: "Separation (silhouette)",
    short: "silhouette",
    meaning: () => "Near 1, the segments are well apart. Near 0, the data has no clear groups.",
  },
};

function scoresOf(model) {
  const figures = (model.task === "clustering" ? model.validation : model.metrics) ?? {};
  return Object.entries(SCORES)
    .filter(([name]) => figures[name] != null)
    .map(([name, { format = decimal, better = 1, ...score }]) => {
      const base = name === "coverage" ? null : model.baseline?.[name];
      const gain = base == null ? null : Math.sign(better * (figures[name] - base));
      return { ...score, name, value: format(figures[name]), baseline: base == null ? null : format(base), gain };
    });
}

export const headline = (model) => scoresOf(model).find((score) => score.short);

function Verdict({ score: { value, baseline, gain } }) {
  const [tone, word] = value === baseline ? ["", "equalled"] : gain > 0 ? ["good", "beaten"] : ["warn", "not reached"];
  return html`<${Badge} tone=${tone}>${word}<//>`;
}

function Against({ score }) {
  if (!score.baseline) return null;
  return html`<span><span class="muted">Baseline ${score.baseline}</span> <${Verdict} score=${score} /></span>`;
}

/** The best rule on one attribute, and its scores beside the model's. */
export function OneRule({ model }) {
  const [rule] = model.baselines;
  if (!rule) return null;
  const scores = scoresOf({ ...model, baseline: rule.metrics }).filter((score) => score.meaning && score.baseline);
  const row = (score) => html`
    <tr>
      <th scope="row">${score.title}</th>
      <td>${score.baseline}</td>
      <td>${score.value}</td>
      <td><${Verdict} score=${score} /></td>
    </tr>
  `;
  return html`
    <${Card} title="What it adds to one rule" note="The best rule on a single attribute, scored on the same rows.">
      <div class="one-rule">
        <p>${ruleText(model, rule.rule)}</p>
        <table aria-label="The rule beside the model">
          <thead>
            <tr>
              <th>Score</th>
              <th>Rule</th>
              <th>Model</th>
              <th>The rule is</th>
            </tr>
          </thead>
          <tbody>
            ${scores.map(row)}
          </tbody>
        </table>
      </div>
    <//>
  `;
}

export function Scores({ model, request = { path: ["models", model.name] } }) {
  const scores = scoresOf(model);
  if (scores.length === 0) return null;
  const guess = model.task === "regression" ? "the mean" : "the commonest class";
  const note = model.metrics && `On rows that it had not seen. The baseline always guesses ${guess}.`;
  const tile = (score) => html`
    <${Tile} title=${score.title} value=${score.value}>
      <${Against} score=${score} /><small>${score.meaning(model)}</small>
    <//>
  `;
  const errors = scores
    .filter((score) => !score.meaning)
    .map(({ title, value, baseline }) => `${title} ${value} (baseline ${baseline})`);
  return html`
    <${Card} title="How good it is" note=${note} request=${request}>
      <div class="score-tiles">${scores.filter((score) => score.meaning).map(tile)}</div>
      ${
        model.metrics &&
        html`<div class="score-notes muted">
          <p><b>How it was measured:</b> ${model.metrics_method}.</p>
          <p><b>Lower is better:</b> ${errors.join(" · ")}</p>
        </div>`
      }
    <//>
  `;
}
