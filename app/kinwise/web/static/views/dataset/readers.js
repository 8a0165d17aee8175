// The models that read a table, named before it is changed.

import { html } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { counted, number } from "../../lib/format.js";
import { Failure, Loading } from "../../lib/states.js";
import { questionText } from "../../lib/words.js";

const NAMED = 20;

export const useReaders = (dataset, table) =>
  useReply(
    Object.hasOwn(dataset.tables, table)
      ? { path: ["datasets", dataset.name, "tables", table, "models"], query: { limit: NAMED } }
      : null,
  );

const ANSWERS = "will answer from the new rows at once, so its predictions may change. It is stale until it is retrained.";
/** What a change does to each of them. */
export const EFFECTS = {
  rows: ANSWERS.replace("new", "changed"),
  file: `${ANSWERS} If the file lacks a column or a key that it needs, you are asked again.`,
  schema: "will stop answering until it is trained again, if it uses what you change here.",
  table: "will stop answering, until it is trained again without this table or the table is back.",
};

/** `reply` is from `useReaders`. */
export function Readers({ reply, table, effect }) {
  if (reply.loading) return html`<${Loading} label="Looking for models that read it" />`;
  if (reply.error) return html`<${Failure} error=${reply.error} retry=${reply.reload} />`;
  if (!reply.data?.total) return null;
  const { items, total } = reply.data;
  return html`
    <section class="readers notice warn" aria-label="Models that read it">
      <b>${counted(total, "model")} ${total === 1 ? "reads" : "read"} ${table}</b>
      <ul>
        ${items.map((model) => html`<li><b>${model.name}</b>: ${questionText(model)}</li>`)}
        ${total > items.length && html`<li>and ${number(total - items.length)} more</li>`}
      </ul>
      <p>${total === 1 ? "It" : "Each"} ${effect}</p>
    </section>
  `;
}

/** Under a form that corrects a table's schema. */
export function SchemaReaders({ dataset, table }) {
  const reply = useReaders(dataset, table);
  return !reply.loading && html`<${Readers} reply=${reply} table=${table} effect=${EFFECTS.schema} />`;
}
