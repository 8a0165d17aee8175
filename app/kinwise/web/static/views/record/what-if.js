// Trying other values in a record and the rows around it, and the prediction that they would give.

import { html, useEffect, useState } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { ValueInput } from "../../lib/conditions.js";
import { cell } from "../../lib/format.js";
import { Card, Field, Warnings } from "../../lib/parts.js";
import { go, useLocation, withQuery } from "../../lib/routes.js";
import { Loaded } from "../../lib/states.js";
import { range } from "../../lib/words.js";
import { chance, Outcome } from "./outcomes.js";
import { EditList, placesOf, RelatedRows, textOf, valueOf } from "./related-rows.js";
import { jsonIn, jsonOut } from "./root-table.js";
import { explanationFor, extentOf, scoreName, Waterfall } from "./waterfall.js";

const FEW = 10;

/** The root's columns that can be changed, each with its `name` and `value`: the reasons first. */
function ownFields(model, root, row, reasons) {
  const own = [...reasons, ...model.inputs].filter(({ path, column }) => !path.length && column in root.columns);
  const fixed = (name) => root.keys.includes(name) || name === model.request.target;
  const rereads = (name) => root.columns[name].kind === "key" || name === model.request.as_of;
  const names = new Set([...own.map(({ column }) => column), ...Object.keys(root.columns).filter(rereads)]);
  return [...names]
    .filter((name) => !fixed(name))
    .map((name) => {
      const column = root.columns[name];
      const input = model.inputs.find((each) => !each.path.length && each.column === name && each.levels);
      return { ...column, name, value: row[name], levels: column.levels ?? (column.kind === "nominal" && input?.levels) };
    });
}

/** The same of the rows that it looks up, named as `set` names them. */
function lookedUpFields(places, reasons) {
  const fields = places
    .filter(({ many, rows }) => !many && rows.length)
    .flatMap(({ path, columns, rows: [row] }) =>
      columns.map((column) => ({ ...column, name: [...path, column.name].join("."), value: row[column.name] })),
    );
  const isReason = ({ name }) => reasons.some(({ path, column }) => [...path, column].join(".") === name);
  return [...fields.filter(isReason), ...fields.filter((field) => !isReason(field))];
}

/** `groups` are lists of fields, of each of which a few are shown at first. */
function Editor({ groups, changes, onChange, onReset, children }) {
  const [typed, setTyped] = useState({});
  const [all, setAll] = useState(false);
  const fields = groups.flat();
  const text = ({ name, value }) => textOf({ [name]: value, ...changes, ...typed }[name]);
  const changed = fields.filter((field) => text(field) !== textOf(field.value));

  function submit(event) {
    event.preventDefault();
    onChange(Object.fromEntries(changed.map((field) => [field.name, valueOf(field, text(field))])));
    setTyped({});
  }

  function reset() {
    setTyped({});
    onReset();
  }

  function input(field) {
    const { name } = field;
    return html`<${Field} key=${name} label=${name} hint=${changed.includes(field) && `was ${cell(field.value)}`}>
      <${ValueInput}
        aria-label=${name}
        title=${name}
        column=${field}
        blank="(missing)"
        placeholder="(missing)"
        value=${text(field)}
        onChange=${(value) => setTyped({ ...typed, [name]: value })}
      />
    <//>`;
  }

  return html`
    <form class="what-if" onSubmit=${submit}>
      ${groups.flatMap((group) => group.filter((field, n) => all || n < FEW || changed.includes(field))).map(input)}
      <div class="row wrap">
        ${fields.length > 0 && html`<button class="primary">Predict again</button>`}
        <button type="button" onClick=${reset}>Reset</button>
        ${
          groups.some((group) => group.length > FEW) &&
          html`<button type="button" class="quiet" onClick=${() => setAll(!all)}>
            ${all ? "Show fewer columns" : `Show all ${fields.length} columns`}
          </button>`
        }
        ${children}
      </div>
    </form>
  `;
}

function BeforeAndAfter({ model, before, after }) {
  const explanations = [before.explanation, explanationFor(model, after.explanation, before.explanation.for)];
  const side = (title, prediction, explanation) => html`
    <section class="scroll" aria-label=${title}>
      <h3 class="row wrap">
        ${title}: <${Outcome} model=${model} value=${prediction.prediction} />
        <span class="muted">
          ${
            prediction.interval
              ? `likely ${range(model, prediction.interval)}`
              : model.classes && `${chance(explanation.score)} ${scoreName(model, explanation)}`
          }
        </span>
      </h3>
      <${Waterfall}
        model=${model}
        explanation=${explanation}
        extent=${extentOf(...explanations)}
        label=${title}
        compact
      />
    </section>
  `;
  return html`<div class="halves">
    ${side("As it is", before, explanations[0])} ${side("With the changes", after, explanations[1])}
  </div>`;
}

/** `request` is the one that gave `prediction`. The related rows can be many, so they are read only when asked for. */
export function WhatIf({ model, root, row, prediction, request, changes, onChange }) {
  const edits = jsonIn(useLocation().query, "edits", []);
  const { reasons } = prediction.explanation;
  const [opened, setOpened] = useState(false);
  const open = opened || edits.length > 0 || Object.keys(changes).some((name) => !(name in root.columns));
  useEffect(() => setOpened(open), [open]);
  const [key, at] = [request.json.keys[0], request.json.at];
  const dataset = useReply(open ? { path: ["datasets", model.dataset] } : null);
  const example = useReply(open ? { path: ["models", model.name, "examples"], query: { key, at } } : null);
  const places = dataset.data && example.data ? placesOf(dataset.data, model, example.data) : [];
  const sets = places.filter((place) => place.many);

  const set = Object.keys(changes).length > 0 ? changes : undefined;
  const asked = { ...request.json, set, edits: edits.length > 0 ? edits : undefined };
  const tried = asked.set || asked.edits ? { ...request, json: asked } : null;
  const reply = useReply(tried);
  const onEdit = (changed) => go(withQuery({ edits: jsonOut(changed) }));
  const onReset = () => go(withQuery({ set: null, edits: null }));
  const groups = [ownFields(model, root, row, reasons), lookedUpFields(places, reasons)];
  const hasRelated = model.inputs.some(({ path }) => path.length);
  const dated = Boolean(model.cutoffs || model.request.as_of);
  if (!groups[0].length && !hasRelated) return null;
  const note = `Try other values${hasRelated ? ", in its own columns or in related rows" : ""}. Nothing is stored.`;
  return html`
    <${Card} title="What if…" note=${note} request=${tried}>
      <div class="stack">
        <${Editor} ...${{ groups, changes, onChange, onReset }}>
          ${
            hasRelated &&
            !open &&
            html`<button type="button" onClick=${() => setOpened(true)}>Change related rows</button>`
          }
        <//>
        ${
          open &&
          html`<${Loaded} reply=${dataset.error ? dataset : example} label="Reading the related rows">
            ${() =>
              sets.length > 0 && html`<${RelatedRows} places=${sets} onChange=${onEdit} ...${{ dated, reasons, edits }} />`}
          <//>`
        }
        <${EditList} edits=${edits} onChange=${onEdit} />
        ${
          tried &&
          html`<${Loaded} reply=${reply} label="Predicting">
            ${({ predictions: [after], warnings }) => html`
              <${Warnings} warnings=${warnings} />
              <${BeforeAndAfter} model=${model} before=${prediction} after=${after} />
            `}
          <//>`
        }
      </div>
    <//>
  `;
}
