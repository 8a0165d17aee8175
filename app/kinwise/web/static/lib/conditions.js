// An editor for a `where` list: the conditions as chips, and the controls that add one.

import { html, useRef, useState } from "../vendor/preact-htm.js";
import { Select } from "./parts.js";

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
const HINTS = { numeric: "a number", datetime: "YYYY-MM-DD" };

const testsOf = ({ kind }) => Object.entries(TESTS).filter(([op]) => ORDERED.includes(kind) || !/[<>]/.test(op));
const choicesOf = ({ kind, levels }) => (kind === "boolean" ? ["true", "false"] : levels);

/** Typed text as the API takes it for a column. What does not fit stays text, for the API to refuse in its words. */
export function typedValue({ kind }, text) {
  if (kind === "boolean" && ["true", "false"].includes(text)) return text === "true";
  return kind === "numeric" && text.trim() && Number.isFinite(Number(text)) ? Number(text) : text;
}

/** The control for one value of a column, as text. "" is no value, which a list of levels calls `blank`. */
export function ValueInput({ column, value, onChange, blank = "Choose…", ...rest }) {
  const choices = choicesOf(column);
  if (choices) {
    const options = [["", blank], ...new Set([...choices, value].filter(Boolean))];
    return html`<${Select} ...${rest} options=${options} value=${value} onChange=${onChange} />`;
  }
  const typing = (event) => onChange(event.target.value);
  return html`<input placeholder=${HINTS[column.kind] ?? "a value"} ...${rest} value=${value} onInput=${typing} />`;
}

function conditionText({ column, op, value }, columns) {
  const name = columns[column]?.label ?? column;
  if (op === "is_null") return `${name} ${TESTS[value === false ? "filled" : "empty"]}`;
  return `${name} ${TESTS[op]} ${[value].flat().join(", ")}`;
}

/** `columns` is a table's `columns`; one may add a `label`. It holds no form, so it can stand inside one. */
export function Conditions({ columns, where = [], onChange }) {
  const [draft, setDraft] = useState({ op: "=", text: "" });
  const box = useRef();
  const name = Object.hasOwn(columns, draft.name) ? draft.name : Object.keys(columns)[0];
  const column = columns[name] ?? {};
  const { op, text } = draft;
  const bare = op === "empty" || op === "filled";

  function add() {
    if (!bare && !text) return box.current.querySelector("[aria-label=Value]").focus();
    const value =
      op === "in" ? text.split(",").map((each) => typedValue(column, each.trim())) : typedValue(column, text);
    onChange([...where, bare ? { column: name, op: "is_null", value: op === "empty" } : { column: name, op, value }]);
    setDraft({ ...draft, text: "" });
  }

  function addOnEnter(event) {
    if (event.key !== "Enter" || event.target.tagName !== "INPUT") return;
    event.preventDefault();
    add();
  }

  function remove(condition) {
    onChange(where.filter((each) => each !== condition));
    box.current.querySelector("select").focus();
  }

  return html`
    <div class="conditions row wrap" role="group" aria-label="Conditions" ref=${box} onKeyDown=${addOnEnter}>
      <${Select}
        aria-label="Column"
        options=${Object.entries(columns).map(([each, { label }]) => [each, label ?? each])}
        value=${name}
        onChange=${(chosen) => setDraft({ name: chosen, op: "=", text: "" })}
      />
      <${Select}
        aria-label="Operator"
        options=${testsOf(column)}
        value=${op}
        onChange=${(chosen) => setDraft({ ...draft, op: chosen })}
      />
      ${
        !bare &&
        html`<${ValueInput}
          aria-label="Value"
          ...${op === "in" ? { column: {}, placeholder: "a, b, c" } : { column }}
          value=${text}
          onChange=${(typed) => setDraft({ ...draft, text: typed })}
        />`
      }
      <button type="button" onClick=${add}>Add condition</button>
      ${where.map((condition) => {
        const words = conditionText(condition, columns);
        return html`
          <span class="condition">
            <span class="clip" title=${words}>${words}</span>
            <button type="button" aria-label=${`Remove: ${words}`} onClick=${() => remove(condition)}>×</button>
          </span>
        `;
      })}
    </div>
  `;
}
