// A table's primary key, time column and foreign keys, and the ways to correct them.

import { html, useState } from "../../vendor/preact-htm.js";
import { Field, Select } from "../../lib/parts.js";
import { to } from "../../lib/routes.js";
import { Change, Opener } from "./change.js";
import { dialectText } from "./dialect.js";
import { SchemaReaders } from "./readers.js";
import { columnsOf, correction, tableCorrection } from "./schema.js";
import { DialectForm } from "./tables.js";

export function PrimaryKeyForm({ dataset, table, ...rest }) {
  const { columns, primary_key } = dataset.tables[table];
  const [key, setKey] = useState(primary_key ?? []);
  const toggle = (name) => setKey(key.includes(name) ? key.filter((each) => each !== name) : [...key, name]);
  const request = tableCorrection(dataset, table, { primary_key: key });
  return html`
    <${Change} title=${`Primary key of ${table}`} request=${request} ...${rest}>
      <p class="muted">The columns that together name each row. With none, rows are numbered.</p>
      <div class="ticks">
        ${Object.keys(columns).map(
          (name) =>
            html`<label title=${name}>
              <input type="checkbox" checked=${key.includes(name)} onChange=${() => toggle(name)} />${name}</label
            >`,
        )}
      </div>
      <${SchemaReaders} dataset=${dataset} table=${table} />
    <//>
  `;
}

export function TimeForm({ dataset, table, ...rest }) {
  const [time, setTime] = useState(dataset.tables[table].time_column ?? "");
  const [end, setEnd] = useState(dataset.tables[table].end_column ?? "");
  const times = columnsOf(dataset.tables[table], "datetime");
  const ends = time ? times.filter((name) => name !== time) : [];
  const chosenEnd = ends.includes(end) ? end : "";
  const request = tableCorrection(dataset, table, {
    time_column: time || null,
    ...(ends.length ? { end_column: chosenEnd || null } : { infer: ["end_column"] }),
  });
  return html`
    <${Change} title=${`Time column of ${table}`} request=${request} ...${rest}>
      <${Field}
        label="Time column"
        hint="When each row came to be, so that a model can hide later rows. Only datetime columns are listed."
      >
        <${Select} options=${[["", "None"], ...times]} value=${time} onChange=${setTime} />
      <//>
      ${
        ends.length > 0 &&
        html`<${Field} label="Valid until" hint="For rows that hold for a period: a model sees those valid at its time.">
          <${Select} options=${[["", "No end"], ...ends]} value=${chosenEnd} onChange=${setEnd} />
        <//>`
      }
      <${SchemaReaders} dataset=${dataset} table=${table} />
    <//>
  `;
}

export function AddLinkForm({ dataset, table, ...rest }) {
  const [{ references, columns }, setLink] = useState({ references: "", columns: [] });
  const [names, setNames] = useState({});
  const own = Object.keys(dataset.tables[table].columns);
  const parents = Object.keys(dataset.tables).filter((name) => dataset.tables[name].primary_key?.length);
  const key = references ? dataset.tables[references].primary_key : [];
  const alike = (name) => (parent) => (name !== table && own.includes(parent) ? parent : "");
  const choose = (name) =>
    setLink({ references: name, columns: name ? dataset.tables[name].primary_key.map(alike(name)) : [] });
  const add = { add_foreign_keys: [{ table, columns, references, ...names }] };
  const named = (field) => (event) => setNames({ ...names, [field]: event.target.value || undefined });
  const request = references && columns.every(Boolean) ? correction(dataset, add) : null;
  return html`
    <${Change} title=${`Link ${table} to a table`} verb="Add" request=${request} ...${rest}>
      <${Field} label="Each row belongs to a row of" hint="Only tables with a primary key are listed.">
        <${Select} options=${[["", "Choose…"], ...parents]} value=${references} onChange=${choose} />
      <//>
      ${key.map(
        (part, index) => html`
          <${Field} label=${`Column that holds ${references}.${part}`}>
            <${Select}
              options=${[["", "Choose…"], ...own]}
              value=${columns[index]}
              onChange=${(name) => setLink({ references, columns: columns.with(index, name) })}
            />
          <//>
        `,
      )}
      ${
        references &&
        html`<div class="field-pair">
          <${Field} label="Name of the look-up" hint="Only if the usual one is taken.">
            <input value=${names.name ?? ""} onInput=${named("name")} />
          <//>
          <${Field} label="Name of the set" hint="For the way back.">
            <input value=${names.reverse_name ?? ""} onInput=${named("reverse_name")} />
          <//>
        </div>`
      }
    <//>
  `;
}

/** Only a whole schema can say that there are no more keys. */
export function NoLinksForm({ dataset: { name, version, tables, foreign_keys }, table: _, ...rest }) {
  const request = { method: "PUT", path: ["datasets", name, "schema"], json: { version, tables, foreign_keys } };
  return html`
    <${Change} title="Keep the keys as they are?" request=${request} ...${rest}>
      <p>This declares every kind and key as it is shown now. No more keys are looked for, but you can still add them.</p>
    <//>
  `;
}

function RemoveLinkForm({ dataset, table, link, ...rest }) {
  const { columns, references } = link;
  const request = correction(dataset, { remove_foreign_keys: [{ table, columns, references }] });
  return html`
    <${Change} title="Remove this foreign key?" verb="Remove" danger request=${request} ...${rest}>
      <p>
        New models will not follow ${link.columns.join(", ")} between ${table} and ${link.references}, and those that do
        will need training again. No rows are deleted.
      </p>
      <${SchemaReaders} dataset=${dataset} table=${table} />
    <//>
  `;
}

export function Keys({ dataset, table, onDone }) {
  const { primary_key, time_column, end_column, reasons } = dataset.tables[table];
  const links = dataset.foreign_keys.filter((link) => link.table === table);
  const opener = (label, about, Form, more) => html`
    <${Opener} label=${label} class="quiet link" aria-label=${`${label} ${about}`}>
      ${(close) => html`<${Form} dataset=${dataset} table=${table} ...${more} onDone=${onDone} onClose=${close} />`}
    <//>
  `;
  return html`
    <div class="key-facts">
      <section>
        <div class="row spread">
          <h3>Primary key</h3>
          ${opener("Change", "the primary key", PrimaryKeyForm)}
        </div>
        <p>${primary_key?.join(", ") || "None: rows are numbered"}</p>
        <small>${reasons?.primary_key}</small>
      </section>
      <section>
        <div class="row spread">
          <h3>Time column</h3>
          ${opener("Change", "the time column", TimeForm)}
        </div>
        <p>${time_column ?? "None"}${end_column && `, valid until ${end_column}`}</p>
        <small>${[reasons?.time_column, reasons?.end_column].filter(Boolean).join(" ")}</small>
      </section>
      <section>
        <div class="row spread">
          <h3>Foreign keys</h3>
          ${opener("Add", "a foreign key", AddLinkForm)}
        </div>
        ${!links.length && html`<p>None</p>`}
        ${links.map(
          (link) => html`
            <div key=${link.name}>
              <div class="row spread">
                <p>
                  ${`${link.columns.join(", ")} → `}
                  <a href=${to.dataset(dataset.name, { table: link.references })}>${link.references}</a>
                </p>
                ${opener("Remove", `the key ${link.columns.join(", ")}`, RemoveLinkForm, { link })}
              </div>
              <small>${link.reason}</small>
            </div>
          `,
        )}
      </section>
      <section class="dialect row spread">
        <p><span class="muted">Files are read as:</span> ${dialectText(dataset.tables[table]) || "detected for each file"}</p>
        ${opener("Change", "how it is read", DialectForm)}
      </section>
    </div>
  `;
}
