// A dataset's page: its diagram, one of its tables, and its models.

import { html } from "../vendor/preact-htm.js";
import { useReply } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { MayWrite } from "../lib/key.js";
import { Badge, Card, Heading, Warnings } from "../lib/parts.js";
import { go, to } from "../lib/routes.js";
import { Empty, Loaded } from "../lib/states.js";
import { questionText } from "../lib/words.js";
import { DeleteDataset, Opener, Remedy } from "./dataset/change.js";
import { Columns } from "./dataset/columns.js";
import { Diagram } from "./dataset/diagram.js";
import { Keys } from "./dataset/keys.js";
import { Remedies } from "./dataset/remedies.js";
import { Rows } from "./dataset/rows.js";
import { sizeText } from "./dataset/schema.js";
import { DeleteTable, SendTable } from "./dataset/tables.js";

const DIAGRAM_NOTE = "An arrow leads from a foreign key to the table that it refers to. Choose a table to check it.";

function TableCard({ dataset, table, onDone }) {
  const { rows, columns } = dataset.tables[table];
  const actions = html`
    <${Opener} label="Replace its rows">
      ${(close) => html`<${SendTable} dataset=${dataset} table=${table} onDone=${onDone} onClose=${close} />`}
    <//>
    <${Opener} label="Delete table" class="danger">
      ${(close) => html`<${DeleteTable} dataset=${dataset} table=${table} onDone=${onDone} onClose=${close} />`}
    <//>
  `;
  return html`
    <${Card}
      title=${table}
      note=${`${counted(rows, "row")} · ${counted(Object.keys(columns).length, "column")}`}
      actions=${actions}
    >
      <div class="stack">
        <${Keys} dataset=${dataset} table=${table} onDone=${onDone} />
        <${Columns} dataset=${dataset} table=${table} onDone=${onDone} />
      </div>
    <//>
  `;
}

function Tables({ dataset, reply, query }) {
  const names = Object.keys(dataset.tables);
  const table = names.includes(query.get("table")) ? query.get("table") : names[0];
  const hrefOf = (name) => to.dataset(dataset.name, { table: name });
  const remedy = (message) => html`<${Remedies} message=${message} dataset=${dataset} onDone=${reply.reload} />`;
  const add = html`
    <${Opener} label="Add a table"
      >${(close) => html`<${SendTable} dataset=${dataset} onDone=${reply.reload} onClose=${close} />`}<//
    >
  `;
  return html`
    <${Warnings} warnings=${dataset.warnings} remedy=${remedy} />
    <${Card} title="Tables and keys" note=${DIAGRAM_NOTE} request=${reply.request} actions=${add}>
      ${
        table
          ? html` <${Diagram} dataset=${dataset} chosen=${table} hrefOf=${hrefOf} />`
          : html` <${Empty} title="No tables yet" text="Add one from a file." />`
      }
    <//>
    ${
      table &&
      html`
        <div class="stack" key=${table}>
          <${TableCard} dataset=${dataset} table=${table} onDone=${reply.reload} />
          <${Rows} dataset=${dataset} table=${table} query=${query} onDone=${reply.reload} />
        </div>
      `
    }
  `;
}

function ModelList({ name, models }) {
  if (!models.length) {
    return html`<p class="muted">
      None yet. <${MayWrite}>When the tables look right, <a href=${to.train(name)}>train the first</a>.<//>
    </p>`;
  }
  return html`
    <table>
      <tbody>
        ${models.map(
          (model) => html`
            <tr>
              <th scope="row" class="clip"><a href=${to.model(model.name)}>${model.name}</a></th>
              <td class="why">${questionText(model)}</td>
              <td class="muted">${model.algorithm}</td>
              <td class="number">
                <${Badge} tone=${model.stale ? "warn" : { ready: "good", failed: "bad" }[model.status]}
                  >${model.stale ? "stale" : model.status}<//
                >
              </td>
            </tr>
          `,
        )}
      </tbody>
    </table>
  `;
}

export function DatasetPage({ dataset: name, query }) {
  const described = useReply({ path: ["datasets", name] });
  const models = useReply({ path: ["models"], query: { dataset: name } });
  const dataset = described.data;
  const reply = { ...described, reload: () => [described, models].forEach((each) => each.reload()) };
  const remedy = (error) => html`<${Remedies} message=${error} dataset=${dataset} onDone=${reply.reload} schemaOnly />`;
  return html`
    <${Heading} title=${name} trail=${[["Datasets", to.datasets()]]} note=${dataset && sizeText(dataset)}>
      ${
        dataset &&
        html`
          <${Opener} label="Delete" class="danger">
            ${(close) =>
              html` <${DeleteDataset}
                dataset=${dataset}
                models=${models.data}
                onDone=${() => go(to.datasets())}
                onClose=${close}
              />`}
          <//>
          <${MayWrite}>
            <a class="button primary" href=${to.train(name, { root: query.get("table") })}>Train a model</a>
          <//>
        `
      }
    <//>
    <${Loaded} reply=${reply}>
      ${(data) => html`
        <${Remedy.Provider} value=${remedy}><${Tables} dataset=${data} reply=${reply} query=${query} /><//>
        <${Card} title="Models of this dataset" request=${models.request}>
          <${Loaded} reply=${models}>${({ items }) => html`<${ModelList} name=${name} models=${items} />`}<//>
        <//>
      `}
    <//>
  `;
}
