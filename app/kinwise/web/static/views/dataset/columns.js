// A table's columns, with the reason for each kind and the way to correct it.

import { html, useState } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { Badge, Field, Select } from "../../lib/parts.js";
import { Change, Opener } from "./change.js";
import { SchemaReaders } from "./readers.js";
import { tableCorrection } from "./schema.js";

const KINDS = {
  numeric: "amounts and measurements",
  nominal: "categories with no order",
  ordinal: "categories in an order",
  boolean: "true or false",
  datetime: "dates and times",
  text: "free text",
  key: "identifiers, never learnt from",
  ignore: "left out of every model",
};
const TONES = { numeric: "good", datetime: "warn", nominal: "info", ordinal: "info", boolean: "info", text: "info" };
const MARKS = [
  ["", "Work it out"],
  [".", "Point, as in 1,234.5"],
  [",", "Comma, as in 1.234,5"],
];
const SAMPLED_ROWS = 200;

const linesOf = (text) => text.split("\n").filter(Boolean);

export function KindForm({ dataset, table, name, ...rest }) {
  const column = dataset.tables[table].columns[name];
  const missing = column.missing?.join("\n") ?? "";
  const [draft, setDraft] = useState({ ...column, missing, levels: column.levels?.join("\n") });
  const { kind, format, decimal, known_in_advance } = draft;
  const set = (field) => (value) => setDraft({ ...draft, [field]: value });
  const typed = (field) => (event) => set(field)(event.target.value);
  const sample = useReply({
    path: ["datasets", dataset.name, "tables", table, "rows"],
    query: { limit: SAMPLED_ROWS },
  });
  const seen = [...new Set(sample.data?.items.flatMap((row) => row[name] ?? []))];
  const levels =
    draft.levels ??
    seen
      .map(String)
      .sort(new Intl.Collator("en", { numeric: true }).compare)
      .join("\n");

  // Null withdraws a declaration.
  const corrected = {
    kind,
    similarity: kind === column.kind ? undefined : null,
    format: (kind === "datetime" && format) || null,
    known_in_advance: (kind === "datetime" && known_in_advance) || null,
    decimal: (kind === "numeric" && decimal) || null,
    levels: kind === "ordinal" ? linesOf(levels) : null,
    missing: draft.missing === missing ? undefined : draft.missing.trim() ? linesOf(draft.missing) : null,
  };
  const request = tableCorrection(dataset, table, { columns: { [name]: corrected } });

  return html`
    <${Change} title=${`Correct ${table}.${name}`} request=${request} ...${rest}>
      ${seen.length > 0 && html`<p class="muted some-values">Now read as: ${seen.slice(0, 8).join(" · ")}</p>`}
      <${Field} label="Kind">
        <${Select}
          options=${Object.entries(KINDS).map(([each, text]) => [each, `${each}: ${text}`])}
          value=${kind}
          onChange=${set("kind")}
        />
      <//>
      ${
        kind === "datetime" &&
        html`<${Field}
          label="Date format"
          hint="Such as %d/%m/%Y for 25/04/2022, %m/%d/%Y for 04/25/2022, epoch_s or epoch_ms for Unix times, or excel for day numbers. Leave it empty to work it out."
        >
          <input class="mono" value=${format ?? ""} onInput=${typed("format")} />
        <//>`
      }
      ${
        kind === "datetime" &&
        html`<div class="ticks">
          <label>
            <input
              type="checkbox"
              checked=${Boolean(known_in_advance)}
              onChange=${(event) => set("known_in_advance")(event.target.checked)}
            />Known in advance, as a due date is
          </label>
        </div>`
      }
      ${
        kind === "numeric" &&
        html`<${Field} label="Decimal mark">
          <${Select} options=${MARKS} value=${decimal ?? ""} onChange=${set("decimal")} />
        <//>`
      }
      ${
        kind === "ordinal" &&
        html`<${Field}
          label="Levels"
          hint="One on each line, the lowest first. Add any that the first rows do not hold."
        >
          <textarea rows="6" value=${levels} onInput=${typed("levels")} />
        <//>`
      }
      <${Field} label="Missing values" hint="What stands for no value, such as -999 or unknown. One on each line.">
        <textarea rows="2" value=${draft.missing} onInput=${typed("missing")} />
      <//>
      <${SchemaReaders} dataset=${dataset} table=${table} />
    <//>
  `;
}

const spelling = ({ format, decimal, levels }) => format ?? levels?.join(" < ") ?? (decimal && `decimal “${decimal}”`);

export const Columns = ({ dataset, table, onDone }) => html`
  <div class="scroll column-list">
    <table aria-label="Columns">
      <thead>
        <tr>
          <th>Column</th>
          <th>Kind</th>
          <th>Why</th>
          <th><span class="visually-hidden">Action</span></th>
        </tr>
      </thead>
      <tbody>
        ${Object.entries(dataset.tables[table].columns).map(
          ([name, column]) => html`
            <tr key=${name}>
              <th scope="row" class="clip" title=${name}>${name}</th>
              <td class="clip" title=${spelling(column)}>
                <${Badge} tone=${TONES[column.kind]} title=${KINDS[column.kind]}>${column.kind ?? "not known yet"}<//>
                ${" "}<small>${column.known_in_advance ? "known in advance" : spelling(column)}</small>
              </td>
              <td class="muted why">${column.reason ?? "It is declared."}</td>
              <td class="number">
                <${Opener} label="Correct" class="quiet link" aria-label=${`Correct ${name}`}>
                  ${(close) =>
                    html` <${KindForm}
                      dataset=${dataset}
                      table=${table}
                      name=${name}
                      onDone=${onDone}
                      onClose=${close}
                    />`}
                <//>
              </td>
            </tr>
          `,
        )}
      </tbody>
    </table>
  </div>
`;
