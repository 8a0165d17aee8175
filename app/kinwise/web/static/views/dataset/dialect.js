// How a table's file is written, where that cannot be worked out: its encoding, delimiter and header.

import { html } from "../../vendor/preact-htm.js";
import { Field, Select } from "../../lib/parts.js";

export const DIALECT = ["encoding", "delimiter", "header_row"];

const ENCODINGS = {
  "utf-8": "Unicode",
  "utf-16": "Unicode, two bytes",
  cp1252: "Western European",
  cp1250: "Central European",
  cp1251: "Cyrillic",
  cp1253: "Greek",
  cp1254: "Turkish",
  cp932: "Japanese",
  gb18030: "Chinese",
  cp949: "Korean",
};
const DELIMITERS = { ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space" };
const OTHER = "other";

/** Whether an error or a warning is about how a file was read. */
export const isOfDialect = ({ code = "", detail = "" } = {}) =>
  /encoding|delimiter|header|^(ragged_row|invalid_csv|unnamed_column|duplicate_column|row_names)$/.test(code) ||
  /[`"](encoding|delimiter|header_row)[`"]/.test(detail);

/** What a table's description declares, as against what was detected, which comes with a reason. */
export const declaredDialect = (table = {}) =>
  Object.fromEntries(DIALECT.filter((field) => !table.reasons?.[field]).map((field) => [field, table[field]]));

/** The fields that have a value, as the API takes them. */
export const givenDialect = (dialect) =>
  Object.fromEntries(DIALECT.filter((field) => (dialect[field] ?? "") !== "").map((field) => [field, dialect[field]]));

export function dialectText({ encoding, delimiter, header_row }) {
  const header = header_row ? `header on line ${header_row}` : header_row === 0 && "no header";
  const between = delimiter && `${DELIMITERS[delimiter]?.toLowerCase() ?? `“${delimiter}”`} between cells`;
  return [encoding, between, header].filter(Boolean).join(", ");
}

/** A field that is empty is as `blank` says. */
export function DialectFields({ dialect, onChange, blank = "Work it out" }) {
  const set = (changes) => onChange({ ...dialect, ...changes });
  const delimiter = dialect.delimiter ?? "";
  const isOther = dialect.other || (delimiter !== "" && !(delimiter in DELIMITERS));
  return html`
    <div class="field-pair">
      <${Field} label="Encoding" hint="Such as cp1250.">
        <input
          list="encodings"
          placeholder=${blank}
          value=${dialect.encoding ?? ""}
          onInput=${(event) => set({ encoding: event.target.value.trim() })}
        />
      <//>
      <${Field} label="Delimiter">
        <${Select}
          options=${[["", blank], ...Object.entries(DELIMITERS), [OTHER, "Another…"]]}
          value=${isOther ? OTHER : delimiter}
          onChange=${(chosen) => set({ other: chosen === OTHER, delimiter: chosen === OTHER ? "" : chosen })}
        />
      <//>
      ${
        isOther &&
        html`<${Field} label="Its character">
          <input maxlength="1" value=${delimiter} onInput=${(event) => set({ other: true, delimiter: event.target.value })} />
        <//>`
      }
      <${Field} label="Header row" hint="Its line, or 0 for none.">
        <input
          type="number"
          min="0"
          placeholder=${blank}
          value=${dialect.header_row ?? ""}
          onInput=${({ target }) => set({ header_row: target.value === "" ? "" : target.valueAsNumber })}
        />
      <//>
      <datalist id="encodings">
        ${Object.entries(ENCODINGS).map(([name, label]) => html`<option value=${name}>${label}</option>`)}
      </datalist>
    </div>
  `;
}
