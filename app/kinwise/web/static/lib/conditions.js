// An editor for a `where` list: the conditions as chips, and the controls that add one.

import { html, useRef, useState } from "../vendor/preact-htm.js";
import { useLeaving } from "./leaving.js";
import { Select } from "./parts.js";
import { pathsFrom } from "./paths.js";

const ORDERED = ["numeric", "ordinal", "datetime", "key"];
const TESTS = {
  "=": "is",
  "!=": "is not",
  "<": "<",
  "<=": "≤",
  ">": ">",
  ">=": "≥",
  in: "is one of",
  empty: "is empty",
  filled: "is not empty",
};
const AGGREGATES = { count: "number", sum: "total", mean: "average", min: "lowest", max: "highest" };
const SUMMED = { sum: ["numeric", "boolean"], mean: ["numeric", "boolean"] };
const RANKED = ["numeric", "datetime"];
const HINTS = { numeric: "a number", datetime: "YYYY-MM-DD", percent: "0 to 100%" };

const testsOf = ({ kind }) => Object.entries(TESTS).filter(([op]) => ORDERED.includes(kind) || !/[<>]/.test(op));
const choicesOf = ({ kind, levels }) => (kind === "boolean" ? ["true", "false"] : levels);
/** A level is a value, or [value, what it is called]. */
const pairOf = (level) => (Array.isArray(level) ? level : [level, level]);
// Moving the point of a binary fraction leaves digits that nobody typed.
const scaled = (value, by) => Number((value * by).toPrecision(12));

/**
 * Text, typed as the screen shows a column, as the API takes it: "90" or "90%" of a column whose `unit` is "percent"
 * is 0.9. What does not fit stays text, for the API to refuse in its words.
 */
export function typedValue({ kind, unit, levels }, text) {
  if (kind === "boolean" && ["true", "false"].includes(text)) return text === "true";
  if (kind !== "numeric") return (levels || []).map(pairOf).find(([, name]) => name === text)?.[0] ?? text;
  const bare = (unit === "percent" ? text.replace(/%\s*$/, "") : text).trim().replace(/^−/, "-");
  const digits = /^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(bare) ? bare.replaceAll(",", "") : bare;
  if (!digits || !Number.isFinite(Number(digits))) return text;
  return unit === "percent" ? scaled(Number(digits), 0.01) : Number(digits);
}

/** The reverse of `typedValue`. */
function valueText({ unit, levels } = {}, value) {
  if (unit === "percent" && typeof value === "number") return `${scaled(value, 100)}%`;
  return (levels || []).map(pairOf).find(([level]) => level === value)?.[1] ?? value;
}

/** The control for one value of a column, as text. "" is no value, which a list of levels calls `blank`. */
export function ValueInput({ column, value, onChange, blank = "Choose…", ...rest }) {
  const choices = choicesOf(column);
  if (choices) {
    const known = choices.filter(Boolean).map(pairOf);
    const options = [["", blank], ...known, ...(!value || known.some(([level]) => level === value) ? [] : [value])];
    return html`<${Select} ...${rest} options=${options} value=${value} onChange=${onChange} />`;
  }
  const typing = (event) => onChange(event.target.value);
  const hint = HINTS[column.unit ?? column.kind] ?? "a value";
  return html`<input placeholder=${hint} ...${rest} value=${value} onInput=${typing} />`;
}

function conditionText({ path = [], column, aggregate, last, where = [], op, value }, columns = {}) {
  const inner = where.length ? ` where ${where.map((each) => conditionText(each)).join(" and ")}` : "";
  const reached = [...path, ...(column == null ? [] : [column])].join(" → ");
  const summed = `${AGGREGATES[aggregate ?? "count"]} of ${reached}${inner}${last ? ` in the last ${last}` : ""}`;
  const name = !path.length ? (columns[column]?.label ?? column) : aggregate || column == null ? summed : reached;
  if (op === "is_null") return `${name} ${TESTS[value === false ? "filled" : "empty"]}`;
  const values = [value].flat().map((each) => valueText(path.length ? {} : columns[column], each));
  return `${name} ${TESTS[op]} ${values.join(", ")}`;
}

/** What a condition can be about, by an id: the `columns`, then those that a table looks up, then its sets. */
function subjectsOf(columns, { dataset, table, setsOnly, lookupsOnly } = {}) {
  const own = Object.entries(columns).map(([name, about]) => [name, { ...about, label: about.label ?? name, name }]);
  const paths = dataset ? pathsFrom(dataset, table) : [];
  const lookups = paths
    .filter(({ many }) => !many && !setsOnly)
    .flatMap(({ path, table }) =>
      Object.entries(dataset.tables[table].columns).map(([name, about]) => [
        JSON.stringify([path, name]),
        { ...about, label: [...path, name].join(" → "), path, name },
      ]),
    );
  const sets = paths
    .filter(({ many, up }) => many && !up && !lookupsOnly)
    .map(({ path, table }) => [JSON.stringify([path]), { label: `${path.join(" → ")} rows…`, path, set: table }]);
  return new Map([...own, ...lookups, ...sets]);
}

/** The ways to sum up a table's rows, as [aggregate, column]. */
const measuresOf = ({ columns }) => [
  ["count"],
  ...Object.entries(columns).flatMap(([name, { kind }]) =>
    ["sum", "mean", "min", "max"].filter((each) => (SUMMED[each] ?? RANKED).includes(kind)).map((each) => [each, name]),
  ),
];

const isFilledIn = ({ op, text }) => op === "empty" || op === "filled" || text !== "";

const NO_SUM = { measure: ["count"], days: "", inner: [] };

function Measure({ table, draft, change }) {
  const options = measuresOf(table).map(([aggregate, name]) => [
    JSON.stringify(name == null ? [aggregate] : [aggregate, name]),
    `${AGGREGATES[aggregate]} ${name ?? "of them"}`,
  ]);
  return html`
    <${Select}
      aria-label="Summed up as"
      options=${options}
      value=${JSON.stringify(draft.measure)}
      onChange=${(chosen) => change({ measure: JSON.parse(chosen) })}
    />
    <input
      class="short"
      inputmode="numeric"
      aria-label="In the last days"
      placeholder="last … days"
      value=${draft.days}
      onInput=${(event) => change({ days: event.target.value.replace(/\D/g, "") })}
    />
  `;
}

/**
 * `columns` is a table's `columns`; one may add a `label`. With `related`, a {dataset, table}, conditions may follow
 * that table's keys. It holds no form, so it can stand inside one. A condition that is filled in is added when the user
 * moves on, so that none is shown without being sent.
 */
export function Conditions({ columns, related, where = [], onChange, label = "Conditions", adding = "Add condition" }) {
  const [draft, show] = useState({ op: "=", text: "", ...NO_SUM });
  // One press can add an inner condition and then this one, with no drawing in between.
  const latest = useRef(draft);
  const setDraft = (next) => show((latest.current = next));
  const change = (changes) => setDraft({ ...latest.current, ...changes });
  const box = useRef();
  const subjects = subjectsOf(columns, related);
  const id = subjects.has(draft.id) ? draft.id : subjects.keys().next().value;
  const subject = subjects.get(id) ?? {};
  const table = subject.set && related.dataset.tables[subject.set];
  const [aggregate, measured] = draft.measure;
  const isTime = table && table.columns[measured]?.kind === "datetime";
  const column = table ? { kind: isTime ? "datetime" : "numeric" } : subject;
  const { op, text } = draft;
  const bare = op === "empty" || op === "filled";
  useLeaving(box, () => isFilledIn(latest.current) && add(), related?.lookupsOnly);

  function choose(chosen) {
    const isSet = subjects.get(chosen).set;
    setDraft({ id: chosen, op: isSet ? ">" : "=", text: isSet ? "0" : "", ...NO_SUM });
  }

  function add() {
    if (!bare && !text) return box.current.querySelector("[aria-label=Value]").focus();
    const value =
      op === "in" ? text.split(",").map((each) => typedValue(column, each.trim())) : typedValue(column, text);
    const last = Number(draft.days) ? `${Number(draft.days)}d` : undefined;
    const { inner } = latest.current;
    const about = table
      ? { path: subject.path, aggregate, column: measured, last, where: inner.length ? inner : undefined }
      : { path: subject.path, column: subject.name };
    onChange([...where, { ...about, ...(bare ? { op: "is_null", value: op === "empty" } : { op, value }) }]);
    if (table) setDraft({ op: "=", text: "", ...NO_SUM });
    else change({ op: bare ? "=" : op, text: "" });
  }

  function addOnEnter(event) {
    if (event.key !== "Enter" || event.target.tagName !== "INPUT") return;
    event.preventDefault();
    event.stopPropagation();
    add();
  }

  function remove(condition) {
    onChange(where.filter((each) => each !== condition));
    box.current.querySelector("select").focus();
  }

  return html`
    <div class="conditions row wrap" role="group" aria-label=${label} ref=${box} onKeyDown=${addOnEnter}>
      <${Select}
        aria-label="Column"
        options=${[...subjects].map(([each, { label }]) => [each, label])}
        value=${id}
        onChange=${choose}
      />
      ${table && html`<${Measure} table=${table} draft=${draft} change=${change} />`}
      <${Select} aria-label="Operator" options=${testsOf(column)} value=${op} onChange=${(op) => change({ op })} />
      ${
        !bare &&
        html`<${ValueInput}
          aria-label="Value"
          ...${op === "in" ? { column: {}, placeholder: "a, b, c" } : { column }}
          value=${text}
          onChange=${(typed) => change({ text: typed })}
        />`
      }
      ${
        table &&
        html`<details class="more inner" key=${id}>
          <summary>Count only some ${subject.set} rows</summary>
          <${Conditions}
            label=${`Conditions on ${subject.set}`}
            adding="Narrow"
            columns=${table.columns}
            related=${{ dataset: related.dataset, table: subject.set, lookupsOnly: true }}
            where=${draft.inner}
            onChange=${(inner) => change({ inner })}
          />
        </details>`
      }
      <button type="button" class=${isFilledIn(draft) ? "primary" : null} onClick=${add}>${adding}</button>
      ${where.map((condition) => {
        const words = conditionText(condition, columns);
        // A long name is cut short, rather than the value that follows it.
        const split = Math.max(words.lastIndexOf(` ${TESTS[condition.op] ?? "is"} `), 0);
        return html`
          <span class="condition">
            <span class="clip" title=${words}>${words.slice(0, split)}</span>
            <span class="clip test" title=${words}>${words.slice(split)}</span>
            <button type="button" aria-label=${`Remove: ${words}`} onClick=${() => remove(condition)}>×</button>
          </span>
        `;
      })}
    </div>
  `;
}
