// Whether a model treats groups alike, judged on the rows that it did not learn from.

import { html } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { Conditions } from "../../lib/conditions.js";
import { MISSING, number, percent } from "../../lib/format.js";
import { inOrder } from "../../lib/order.js";
import { Mended } from "../../lib/pager.js";
import { Card, Field, Select, Warnings } from "../../lib/parts.js";
import { Empty, Failure, Loaded } from "../../lib/states.js";
import { amount, classOptions, classWords } from "../../lib/words.js";
import { jsonIn, jsonOut } from "../record/root-table.js";
import { Mistakes } from "./mistakes.js";
import { choose, ClassChooser, limitOf, More } from "./parts.js";

const PAGE = 25;
const DEPTH = 3;
// A set with more rows than this for each parent is a history, and gives no one value.
const FEW_ROWS = 3;

const fraction = (value) => (value == null ? MISSING : value.toFixed(2));
const SHARE = [percent, (ends) => `${ends.map((end) => (100 * end).toFixed(0)).join("–")}%`];
const AMOUNT = [number, (ends, value) => `± ${number(ends[1] - value)}`];
const FRACTION = [fraction, (ends) => ends.map(fraction).join("–")];

/** The table's columns, as [figure, heading, what it means, how to write it and its interval]. */
function figuresOf(model, label) {
  if (label === null) {
    const target = [(value) => amount(model, value), AMOUNT[1]];
    return [
      ["mean_outcome", "Mean actual", "The mean of the targets", target],
      ["mean_score", "Mean predicted", "The mean of the predictions", target],
      ["bias", "Bias", "How much too high the predictions are, on average", AMOUNT],
      ["error", "Mean error", "How far off a prediction is, on average", AMOUNT],
      ["calibration_error", "Calibration error", "The bias among rows with like predictions", AMOUNT],
      ["r2", "R²", "The share of the group's variance that is explained", FRACTION],
      ["coverage", "In 90% interval", "The share of targets within their interval", SHARE],
    ];
  }
  const { name, text, chance } = classWords(model, label);
  const actual = name === label ? `Are ${name}` : `Had ${name}`;
  return [
    ["outcome_rate", actual, `The share of rows whose outcome was “${text}”`, SHARE],
    ["mean_score", "Mean score", `The mean ${chance}`, SHARE],
    ["calibration_error", "Calibration error", "How far probabilities are from what happened", SHARE],
    ["predicted_rate", `Predicted ${name}`, `The share of rows predicted “${text}”`, SHARE],
    ["error", "Error", "The share of wrong predictions", SHARE],
    ["true_positive_rate", "True positive rate", `Of the “${name}” rows, those predicted so`, SHARE],
    ["false_positive_rate", "False positive rate", `Of the other rows, those predicted “${name}”`, SHARE],
    ["auc", "AUC", `How often a “${name}” row scores above another`, FRACTION],
  ];
}

/** The columns of a table, of its look-ups and of its small sets, as [path, column], the nearest first. */
function columnsOf({ tables, foreign_keys: keys }, root) {
  const steps = [{ table: root, path: [] }];
  for (const { table, path, key: cameBy } of steps) {
    for (const key of path.length < DEPTH ? keys.filter((each) => each !== cameBy) : []) {
      if (key.table === table) steps.push({ table: key.references, path: [...path, key.name], key });
      if (key.references === table && tables[key.table].rows <= FEW_ROWS * tables[table].rows)
        steps.push({ table: key.table, path: [...path, key.reverse_name], key });
    }
  }
  return steps.flatMap(({ table, path }) =>
    Object.entries(tables[table]?.columns ?? {})
      .filter(([name]) => String(tables[table].primary_key) !== name)
      .map(([name, column]) => [[...path, name].join("."), column]),
  );
}

function Line({ group, text, figures }) {
  function figure([name, , , [write, writeEnds]]) {
    const ends = group.intervals[name];
    return html`<td class="number" style=${{ whiteSpace: "nowrap" }}>
      ${write(group[name])}
      <small class="line">${ends ? writeEnds(ends, group[name]) : "\u00a0"}</small>
    </td>`;
  }
  return html`<tr>
    <th scope="row" class="clip" title=${group.text}>${text}</th>
    <td class="number">${number(group.rows)}<small class="line">${percent(group.share, 0)}</small></td>
    ${figures.map(figure)}
  </tr>`;
}

function Report({ model, reply }) {
  const { items, overall, warnings } = reply;
  const figures = figuresOf(model, reply.class);
  const line = (group, text) => html`<${Line} group=${group} text=${text} figures=${figures} />`;
  const heading = ([, text, meaning]) =>
    html`<th scope="col" class="number" style=${{ whiteSpace: "normal" }} title=${meaning}>${text}</th>`;
  if (!items.length) return html`<${Warnings} warnings=${warnings} /><${Empty} title="No rows match" />`;
  return html`
    <${Warnings} warnings=${warnings} />
    <div class="scroll">
      <table aria-label="Groups">
        <thead>
          <tr>
            <th scope="col" class="clip" title=${reply.by}>${reply.by}</th>
            <th scope="col" class="number">Rows</th>
            ${figures.map(heading)}
          </tr>
        </thead>
        <tbody>
          ${line(overall, html`<b>All rows</b>`)}${items.map((group) => line(group, group.text))}
        </tbody>
      </table>
    </div>
    <small>
      Under a figure is its 95% confidence interval. Where those of two groups overlap widely, chance may part them.
    </small>
    <${More} page=${reply} step=${4 * PAGE} />
  `;
}

function Edges({ edges }) {
  function cut(event) {
    event.preventDefault();
    choose({ edges: event.target.elements.edges.value.split(/[,;]/).flatMap((edge) => edge.trim() || []) });
  }
  const text = edges.join(", ");
  return html`<form class="row" onSubmit=${cut}>
    <${Field} label="Cut at"><input name="edges" key=${text} defaultValue=${text} placeholder="Round values" /><//>
    <button>Cut</button>
  </form>`;
}

/** A column behind a set is refused, perhaps with a condition that would pick one of the set's rows. */
function Refusal({ error, where }) {
  const [picking] = error.where;
  const pick = () => choose({ where: jsonOut([...where, picking]) });
  return html`
    <${Failure} error=${error} />
    ${picking && html`<div><button type="button" onClick=${pick}>Use ${picking.column} = ${picking.value}</button></div>`}
  `;
}

function Comparison({ model, dataset, query }) {
  const columns = columnsOf(dataset, model.request.root);
  const inputs = columns.filter(([name]) => name !== model.request.target);
  const offered = [...inputs, ...(model.cutoffs ? [["_at", {}]] : []), ["_fold", {}]];
  const usual = inputs.find(([name, { kind }]) => ["nominal", "boolean"].includes(kind) && !name.includes("."));
  const by = query.get("by") ?? (usual ?? inputs.find(([, { kind }]) => kind !== "key") ?? offered[0])[0];
  const [where, edges] = [jsonIn(query, "where", []), query.getAll("edges")];
  const reply = useReply({
    path: ["models", model.name, "groups"],
    query: { by, where: jsonOut(where), edges, class: query.get("class"), limit: limitOf(query, PAGE) },
  });
  const named = (name) => [name, { __proto__: null, _at: "Cut-off", _fold: "Fold" }[name] ?? name];
  const options = [...new Set([...offered.map(([name]) => name), by])].map(named);
  const kind = offered.find(([name]) => name === by)?.[1].kind;
  const chooser = reply.data?.class && html`<${ClassChooser} options=${classOptions(model)} value=${reply.data.class} />`;
  const note = "Each row was predicted by a model that had not learnt from it. Any column will do, even an ignored one.";
  return html`
    <${Card} title="Are groups treated alike?" note=${note} actions=${chooser} request=${reply.request}>
      <div class="stack">
        <div class="filters">
          <${Field} label="Group by">
            <${Select}
              style=${{ maxWidth: "320px", width: "auto" }}
              options=${options}
              value=${by}
              onChange=${(by) => choose({ by, edges: null, limit: null })}
            />
          <//>
          ${["numeric", "datetime"].includes(kind) && html`<${Edges} edges=${edges} />`}
          <${Conditions}
            columns=${inOrder(columns)}
            related=${{ dataset, table: model.request.root, setsOnly: true }}
            where=${where}
            onChange=${(changed) => choose({ where: jsonOut(changed) })}
          />
        </div>
        <${Mended} reply=${reply} query=${query} />
        ${
          reply.error?.code === "column_in_set"
            ? html`<${Refusal} error=${reply.error} where=${where} />`
            : html`<${Loaded} reply=${reply}>${(data) => html`<${Report} model=${model} reply=${data} />`}<//>`
        }
      </div>
    <//>
  `;
}

export function Groups({ model, query }) {
  const schema = useReply({ path: ["datasets", model.dataset] });
  return html`<${Loaded} reply=${schema}>
    ${(dataset) => html`
      <${Comparison} model=${model} dataset=${dataset} query=${query} />
      <${Mistakes} model=${model} query=${query} />
    `}
  <//>`;
}
