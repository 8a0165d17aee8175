// An evaluation: its progress, and then its scores, fold by fold.

import { html } from "../vendor/preact-htm.js";
import { call, useReply } from "../lib/api.js";
import { Confirmed } from "../lib/confirm.js";
import { isUnderWay } from "../lib/following.js";
import { counted, MISSING, number } from "../lib/format.js";
import { JobProgress, useSeen } from "../lib/job.js";
import { questionText } from "../lib/model-frame.js";
import { Card, Heading, Warnings } from "../lib/parts.js";
import { Population } from "../lib/population.js";
import { go, to } from "../lib/routes.js";
import { Failure, Loaded } from "../lib/states.js";
import { recipeText } from "./model/evaluations.js";
import { headline, Scores } from "./model/scores.js";

const MOST_CLASSES = 12;

function Folds({ evaluation }) {
  const { folds, repeats } = evaluation;
  const { title, name } = headline(evaluation);
  const firstFold = Math.min(...folds.map(({ fold }) => fold));
  const firstRepeat = Math.min(...folds.map(({ repeat }) => repeat));
  const row = ({ repeat, fold, train, test, metrics }) => html`<tr>
    <th scope="row">${fold - firstFold + 1}${repeats.length > 1 && ` of repeat ${repeat - firstRepeat + 1}`}</th>
    <td class="number">${number(train)}</td>
    <td class="number">${number(test)}</td>
    <td class="number">${headline({ ...evaluation, metrics: { [name]: metrics[name] } })?.value ?? MISSING}</td>
  </tr>`;
  return html`<${Card} title="Fold by fold" note="The more they differ, the less sure the score is.">
    <table aria-label="Folds">
      <thead>
        <tr><th>Fold</th>${["Learnt from", "Tested on", title].map((each) => html`<th class="number">${each}</th>`)}</tr>
      </thead>
      <tbody>${folds.map(row)}</tbody>
    </table>
  <//>`;
}

function Confusion({ evaluation: { classes, confusion, repeats } }) {
  if (!confusion || classes.length > MOST_CLASSES) return null;
  const row = (actual) => html`<tr>
    <th scope="row" class="clip">${actual}</th>
    ${classes.map((said) => html`<td class="number">${number(confusion[actual]?.[said] ?? 0)}</td>`)}
  </tr>`;
  const note = `Rows by what they were and what was predicted${repeats.length > 1 ? ", summed over the repeats" : ""}.`;
  return html`<${Card} title="Right and wrong" note=${note}>
    <div class="scroll">
      <table aria-label="Right and wrong">
        <thead>
          <tr><th>Was</th>${classes.map((said) => html`<th class="number clip">Predicted ${said}</th>`)}</tr>
        </thead>
        <tbody>${classes.map(row)}</tbody>
      </table>
    </div>
  <//>`;
}

function Ended({ evaluation, request }) {
  useSeen(evaluation.job);
  if (evaluation.status === "cancelled") return html`<p class="notice" role="status">The evaluation was cancelled.</p>`;
  if (evaluation.status === "failed") return html`<${Failure} error=${evaluation.error} />`;
  return html`
    <${Population} population=${evaluation.population} />
    <${Scores} model=${{ ...evaluation, metrics_method: evaluation.method }} request=${request} />
    <${Warnings} warnings=${evaluation.warnings} />
    <div class="halves"><${Folds} evaluation=${evaluation} /><${Confusion} evaluation=${evaluation} /></div>
  `;
}

export function EvaluationPage({ id }) {
  const reply = useReply({ path: ["evaluations", id] });
  const { data } = reply;
  const trail = [["Models", to.models()], ...(data ? [[data.dataset, to.dataset(data.dataset)]] : [])];
  const note = data && `${questionText(data)} · ${recipeText(data)} · ${counted(data.examples, "example")}`;
  const remove = (request) => call(request).then(() => go(to.models(), { replace: true }));
  const content = (evaluation) =>
    isUnderWay(evaluation)
      ? html`<${Card} title="Evaluating" note="You may leave this page: the work goes on.">
          <${JobProgress} job=${evaluation.job} onEnd=${reply.reload} />
        <//>`
      : html`<${Ended} evaluation=${evaluation} request=${reply.request} />`;
  return html`
    <${Heading} title="Evaluation" trail=${trail} note=${note}>
      ${
        data &&
        html`<${Confirmed} verb="Delete" what="this evaluation" noun="it" tone="danger" request=${{ ...reply.request, method: "DELETE" }} work=${remove}>
          Its scores and predictions are deleted for good. No model is changed.
        <//>`
      }
    <//>
    <${Loaded} reply=${reply}>${content}<//>
  `;
}
