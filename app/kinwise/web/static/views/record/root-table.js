// A model beside its root table, which both the list of predictions and a record's page need.

import { html } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { ModelFrame } from "../../lib/model-frame.js";
import { inOrder } from "../../lib/order.js";
import { Empty, Loaded } from "../../lib/states.js";

/** The table's `dataset` and `name`, its `keys`, its `columns` with the keys first, and its rows' `path` in the API. */
function rootOf(dataset, name) {
  const table = dataset.tables[name];
  const keys = table.primary_key?.length ? table.primary_key : ["_row"];
  const columns = inOrder([...keys.map((key) => [key, { kind: "key" }]), ...Object.entries(table.columns)]);
  return { dataset, name, keys, columns, path: ["datasets", dataset.name, "tables", name, "rows"] };
}

function WithRoot({ model, children }) {
  const reply = useReply({ path: ["datasets", model.dataset] });
  const { root } = model.request;
  return html`<${Loaded} reply=${reply}>
    ${(dataset) =>
      dataset.tables[root]
        ? children(model, rootOf(dataset, root))
        : html`<${Empty} title="The table is gone" text=${`${dataset.name} no longer has the table ${root}.`} />`}
  <//>`;
}

/** Shows `children(model, root)` under the model's tabs. */
export const RootFrame = ({ name, children }) =>
  html`<${ModelFrame} name=${name} tab="predictions"
    >${(model) => html`<${WithRoot} model=${model}>${children}<//>`}<//
  >`;

/** A value that the URL holds as JSON. */
export const jsonIn = (query, name, otherwise) => (query.has(name) ? JSON.parse(query.get(name)) : otherwise);
export const jsonOut = (value) => (Object.keys(value).length ? JSON.stringify(value) : null);
