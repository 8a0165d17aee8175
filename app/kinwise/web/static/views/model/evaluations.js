// Cross-validating a model's question, and the evaluations that have been made of it.

import { html, useState } from "../../vendor/preact-htm.js";
import { call, useAction, useReply } from "../../lib/api.js";
import { MISSING } from "../../lib/format.js";
import { MayWrite } from "../../lib/key.js";
import { StatusBadges } from "../../lib/model-frame.js";
import { Card, Curl, Field, Select } from "../../lib/parts.js";
import { go, to } from "../../lib/routes.js";
import { Empty, Failure, Loaded } from "../../lib/states.js";
import { ALGORITHMS } from "../train/options.js";
import { useRoot } from "./listing.js";
import { headline } from "./scores.js";

const LATEST = 200;

function Start({ model }) {
  const { name, params, ...question } = model.request;
  const root = useRoot(model);
  const [choices, setChoices] = useState({
    split: model.cutoffs || question.as_of ? "time" : "random",
    algorithm: model.algorithm,
    folds: "",
    repeats: "",
    from: "",
    group: "",
  });
  const action = useAction();
  const { split, algorithm, folds, repeats, from, group } = choices;
  const set = (field) => (value) => {
    action.forget();
    setChoices({ ...choices, [field]: value });
  };
  const input = (field, more) => html`<input ...${more} value=${choices[field]} onInput=${(event) => set(field)(event.target.value)} />`;
  const count = (text) => Number(text) || undefined;
  const isOneSplit = split === "time" && from;
  const cv =
    split === "time"
      ? { by: "time", ...(isOneSplit ? { test_from: from } : { folds: count(folds) }) }
      : { folds: count(folds) ?? 5, repeats: count(repeats), group_by: group || undefined };
  // One algorithm's parameters mean nothing to another.
  const request = { path: ["evaluations"], json: { ...question, algorithm, ...(algorithm === model.algorithm && { params }), cv } };
  const splits = [
    ...(model.cutoffs || question.as_of || root?.time_column ? [["time", "By time"]] : []),
    ...(model.cutoffs ? [] : [["random", "At random"]]),
  ];
  const algorithms = Object.entries(ALGORITHMS).filter(([each]) => each !== "lfw-rnpc" || model.classes);
  const columns = Object.keys(root?.columns ?? {}).filter((each) => each !== question.target);

  function submit(event) {
    event.preventDefault();
    action.run(async () => go(to.evaluation((await call(request)).id)));
  }

  const note = "The question is learnt afresh for each part of the rows, and scored on that part. The model is not changed.";
  return html`<${Card} title="Test it on other splits" note=${note}>
    <form class="stack" onSubmit=${submit}>
      <div class="field-pair">
        <${Field} label="Algorithm">
          <${Select} options=${algorithms.map(([each, [title]]) => [each, title])} value=${algorithm} onChange=${set("algorithm")} />
        <//>
        <${Field} label="Split"><${Select} options=${splits} value=${split} onChange=${set("split")} /><//>
        <${Field} label="Folds">${input("folds", { type: "number", min: 1, max: 1000, placeholder: "5", disabled: Boolean(isOneSplit) })}<//>
        ${
          split === "time"
            ? html`<${Field} label="Test from" hint="For one split, at this date.">${input("from", { type: "date" })}<//>`
            : html`
                <${Field} label="Repeats">${input("repeats", { type: "number", min: 1, max: 100, placeholder: "1" })}<//>
                <${Field} label="Keep together" hint="Rows that share this column.">
                  <${Select} options=${[["", "Nothing"], ...columns]} value=${group} onChange=${set("group")} />
                <//>
              `
        }
      </div>
      <${Failure} error=${action.error} />
      <div class="row">
        <button class="primary" disabled=${action.busy}>Evaluate</button>
        <${Curl} request=${request} about="Evaluate" />
      </div>
    </form>
  <//>`;
}

/** An evaluation's algorithm, with the parameters that it was given. */
export const recipeText = ({ request: { algorithm = "auto", params } }) =>
  [algorithm, ...Object.entries(params ?? {}).map(([name, value]) => `${name} ${value}`)].join(", ");

function Row({ evaluation }) {
  const score = headline(evaluation);
  const made = new Date(evaluation.created_at).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  return html`<tr>
    <th scope="row"><a href=${to.evaluation(evaluation.id)}>${made}</a></th>
    <td>${recipeText(evaluation)}</td>
    <td>${evaluation.method}</td>
    <td><${StatusBadges} model=${evaluation} /></td>
    <td class="number">${score ? `${score.value} ${score.short}` : MISSING}</td>
  </tr>`;
}

const questionOf = ({ request: { dataset, root, target } }) => JSON.stringify([dataset, root, target]);

export function Evaluations({ model }) {
  const reply = useReply({ path: ["evaluations"], query: { limit: LATEST } });
  function list({ items }) {
    const own = items.filter((each) => questionOf(each) === questionOf(model));
    if (!own.length) return html`<${Empty} title="None yet" />`;
    return html`<table aria-label="Evaluations">
      <thead>
        <tr>${["Made", "Algorithm", "Split", "Status"].map((name) => html`<th>${name}</th>`)}<th class="number">Score</th></tr>
      </thead>
      <tbody>${own.map((each) => html`<${Row} key=${each.id} evaluation=${each} />`)}</tbody>
    </table>`;
  }
  return html`
    <${MayWrite}><${Start} model=${model} /><//>
    <${Card} title="Evaluations of this target" request=${reply.request}><${Loaded} reply=${reply}>${list}<//><//>
  `;
}
