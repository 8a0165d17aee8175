// Composing a question about the future.

import { html, useState } from "../../vendor/preact-htm.js";
import { Conditions } from "../../lib/conditions.js";
import { counted } from "../../lib/format.js";
import { Field, Fold, Select } from "../../lib/parts.js";
import { columnsOf } from "../dataset/schema.js";
import { eventPaths, isYesOrNo, picksValue } from "./choices.js";
import { isList, itemPaths, ListFields } from "./lists.js";

const AGGREGATES = { count: "number", sum: "total", mean: "average", min: "lowest", max: "highest" };
const VALUES = { first: "first value", mode: "most frequent value" };
const TESTS = [
  ["above", "Whether it is above"],
  ["below", "Whether it is below"],
  ["", "How much it is"],
];
const KINDS = [
  ["count", "Whether, how often or how much"],
  ["list", "Which items: recommendations"],
];
const UNITS = { h: "hour", d: "day", w: "week", mo: "month" };

const durationParts = (text) => text.match(/^(\d*)(.*)$/).slice(1);

/** A duration such as "90d", or "" for none. */
export function Duration({ label, hint, control, value, onChange, ...rest }) {
  const [count, given] = durationParts(value);
  const [lastUnit, setLastUnit] = useState(given || "d");
  const unit = given || lastUnit;

  function change(count, unit) {
    setLastUnit(unit);
    onChange(count && count + unit);
  }

  return html`
    <div class="field duration" data-control=${control}>
      <span>${label}</span>
      <div class="row">
        <input
          type="number"
          min="1"
          max="99999"
          aria-label=${label}
          ...${rest}
          value=${count}
          onInput=${(event) => change(event.target.value, unit)}
        />
        <${Select}
          aria-label=${`Unit: ${label}`}
          options=${Object.entries(UNITS).map(([each, word]) => [each, `${word}s`])}
          value=${unit}
          onChange=${(chosen) => change(count, chosen)}
        />
      </div>
      ${hint && html`<small>${hint}</small>`}
    </div>
  `;
}

const clause = ({ column, op, value }) =>
  op === "is_null" ? `${column} is ${value === false ? "not " : ""}empty` : `${column} ${op} ${value}`;

/** The question as a sentence. */
export function futureSentence(root, { path, aggregate, column, where, within, above, below }) {
  const [count, unit] = durationParts(within ?? "");
  const only = where ? ` where ${where.map(clause).join(" and ")}` : "";
  const period = `in the next ${counted(Number(count), UNITS[unit] ?? "day")}`;
  if (aggregate === "list")
    return `For each ${root}: which ${path.at(-1)} ${within ? `will it have ${period}` : "is it missing"}?`;
  const rows = `its ${path.at(-1)} rows${only}`;
  if (aggregate === "count" && above === 0)
    return `For each ${root}: will it have any ${path.at(-1)} rows${only} ${period}?`;
  if (VALUES[aggregate]) return `For each ${root}: what will be the ${VALUES[aggregate]} of ${column} in ${rows} ${period}?`;
  const measure = `the ${AGGREGATES[aggregate]} ${column ?? ""} of ${rows} ${period}`.replace("  ", " ");
  if (above == null && below == null) return `For each ${root}: what will ${measure} be?`;
  return `For each ${root}: will ${measure} be ${above == null ? `below ${below}` : `above ${above}`}?`;
}

function Cutoffs({ choices, set }) {
  const typed = (field) => (event) => set({ [field]: event.target.value });
  return html`
    <${Fold} title="Cut-offs: the past dates to learn from" used=${choices.every || choices.from || choices.to}>
      <div class="stack" data-control="cutoffs">
        <${Duration}
          label="Every"
          hint="By default, the length of the period above."
          value=${choices.every}
          onChange=${(every) => set({ every })}
        />
        <div class="field-pair">
          <${Field} label="From"><input type="date" value=${choices.from} onInput=${typed("from")} /> <//>
          <${Field} label="To"><input type="date" value=${choices.to} onInput=${typed("to")} /> <//>
        </div>
      </div>
    <//>
  `;
}

export function FutureFields({ dataset, choices, set }) {
  const kind = isList(choices) ? "list" : "count";
  const change = (aggregate) => set({ aggregate, path: [], where: [], column: "", kept: [], within: choices.within || "90d" });
  const period = html`<${Duration}
    label="In the next"
    control="within"
    hint="Leave it empty to fill in missing links instead."
    value=${choices.within}
    onChange=${(within) => set({ within })}
  />`;
  const cutoffs = html`<${Cutoffs} choices=${choices} set=${set} />`;
  return html`
    ${
      (kind === "list" || itemPaths(dataset, choices.root).length > 0) &&
      html`<${Field} label="Ask"><${Select} options=${KINDS} value=${kind} onChange=${change} /><//>`
    }
    <${kind === "list" ? ListFields : EventFields} ...${{ dataset, choices, set, period, cutoffs }} />
  `;
}

function EventFields({ dataset, choices, set }) {
  const { paths, chosen } = eventPaths(dataset, choices);
  if (!paths.length) {
    return html`<p class="notice">
      No table holds events of ${choices.root}. Choose another table, or add a foreign key.
    </p>`;
  }
  const table = chosen && dataset.tables[chosen.table];
  const measurable = table ? columnsOf(table, "numeric", "boolean") : [];
  const classes = table ? columnsOf(table, "nominal", "ordinal", "boolean", "key") : [];
  const columnsFor = (aggregate) => (picksValue({ aggregate }) ? classes : measurable);
  const aggregates = Object.entries({ ...AGGREGATES, ...VALUES }).filter(
    ([each]) => each === "count" || columnsFor(each).length,
  );

  function measure(aggregate) {
    const offered = columnsFor(aggregate);
    const usual = offered.find((name) => table.columns[name].kind !== "key") ?? offered[0];
    set({ aggregate, positive: "", column: offered.includes(choices.column) ? choices.column : (usual ?? "") });
  }

  const typed = (field) => (event) => set({ [field]: event.target.value });
  return html`
    <${Field} label="Events" hint="The rows that say what happened, and the keys that lead to them.">
      <${Select}
        options=${[["[]", "Choose…"], ...paths.map(({ path }) => [JSON.stringify(path), path.join(" → ")])]}
        value=${JSON.stringify(choices.path)}
        onChange=${(path) => set({ path: JSON.parse(path), aggregate: "count", column: "", where: [] })}
      />
    <//>
    ${
      table &&
      html`
        <div class="field-pair">
          <${Field} label="Measure">
            <${Select}
              options=${aggregates.map(([each, word]) => [each, each === "count" ? "Their number" : `The ${word}`])}
              value=${choices.aggregate}
              onChange=${measure}
            />
          <//>
          ${
            choices.aggregate !== "count" &&
            html`<${Field} label="Of column">
              <${Select}
                options=${columnsFor(choices.aggregate)}
                value=${choices.column}
                onChange=${(column) => set({ column, positive: "" })}
              />
            <//>`
          }
          <${Duration} label="In the next" control="within" required value=${choices.within} onChange=${(within) => set({ within })} />
        </div>
        <div class="field-pair" style=${picksValue(choices) ? { display: "none" } : null}>
          <${Field} label="Answer">
            <${Select}
              options=${TESTS}
              value=${choices.test}
              onChange=${(test) => set({ test, positive: "", algorithm: test ? choices.algorithm : "auto" })}
            />
          <//>
          ${
            isYesOrNo(choices) &&
            html` <${Field} label="This value"
              ><input type="number" step="any" required value=${choices.bound} onInput=${typed("bound")} />
            <//>`
          }
        </div>
        <${Fold} title="Count only some events" used=${choices.where.length}>
          <${Conditions} columns=${table.columns} where=${choices.where} onChange=${(where) => set({ where })} />
        <//>
        <${Cutoffs} choices=${choices} set=${set} />
      `
    }
  `;
}
