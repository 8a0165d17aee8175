// Trying other values in a record's own columns, and the prediction that they would give.

import { html, useState } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { typedValue, ValueInput } from "../../lib/conditions.js";
import { cell, number } from "../../lib/format.js";
import { Card, Field, Warnings } from "../../lib/parts.js";
import { Loaded } from "../../lib/states.js";
import { chance, Outcome } from "./outcomes.js";
import { explanationFor, extentOf, scoreName, Waterfall } from "./waterfall.js";

const FEW = 10;
const textOf = (value) => String(value ?? "");

/** The columns that can be changed: the reasons first, then the model's other inputs. */
function editable(model, root, reasons) {
  const own = [...reasons, ...model.inputs].filter(({ path, column }) => !path.length && column in root.columns);
  const fixed = (name) => root.keys.includes(name) || name === model.request.target;
  const rereads = (name) => root.columns[name].kind === "key" || name === model.request.as_of;
  const names = new Set([...own.map(({ column }) => column), ...Object.keys(root.columns).filter(rereads)]);
  return [...names].filter((name) => !fixed(name));
}

function Editor({ model, root, row, names, changes, onChange }) {
  const [typed, setTyped] = useState({});
  const [all, setAll] = useState(false);
  const text = (name) => textOf({ ...row, ...changes, ...typed }[name]);
  const changed = names.filter((name) => text(name) !== textOf(row[name]));

  function submit(event) {
    event.preventDefault();
    const value = (name) => (text(name) === "" ? null : typedValue(root.columns[name], text(name)));
    onChange(Object.fromEntries(changed.map((name) => [name, value(name)])));
    setTyped({});
  }

  function reset() {
    setTyped({});
    onChange({});
  }

  function field(name) {
    const column = root.columns[name];
    const input = model.inputs.find((each) => !each.path.length && each.column === name && each.levels);
    return html`<${Field} key=${name} label=${name} hint=${changed.includes(name) && `was ${cell(row[name])}`}>
      <${ValueInput}
        aria-label=${name}
        column=${{ ...column, levels: column.levels ?? (column.kind === "nominal" && input?.levels) }}
        blank="(missing)"
        placeholder="(missing)"
        value=${text(name)}
        onChange=${(value) => setTyped({ ...typed, [name]: value })}
      />
    <//>`;
  }

  return html`
    <form class="what-if" onSubmit=${submit}>
      ${names.filter((name, n) => all || n < FEW || changed.includes(name)).map(field)}
      <div class="row">
        <button class="primary">Predict again</button>
        <button type="button" onClick=${reset}>Reset</button>
        ${
          names.length > FEW &&
          html`<button type="button" class="quiet" onClick=${() => setAll(!all)}>
            ${all ? "Show fewer columns" : `Show all ${names.length} columns`}
          </button>`
        }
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
              ? `likely ${prediction.interval.map(number).join(" to ")}`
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

/** `request` is the one that gave `prediction`. A model that reads only related rows has nothing to change. */
export function WhatIf({ model, root, row, prediction, request, changes, onChange }) {
  const tried = Object.keys(changes).length > 0 ? { ...request, json: { ...request.json, set: changes } } : null;
  const reply = useReply(tried);
  const names = editable(model, root, prediction.explanation.reasons);
  if (!names.length) return null;
  return html`
    <${Card} title="What if…" note="Try other values in its own columns. Nothing is stored." request=${tried}>
      <div class="stack">
        <${Editor} ...${{ model, root, row, names, changes, onChange }} />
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
