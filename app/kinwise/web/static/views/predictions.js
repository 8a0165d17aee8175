// A model's predictions, ranked and filtered. A model with no target lists its rows.

import { html } from "../vendor/preact-htm.js";
import { useAction, useReply } from "../lib/api.js";
import { Conditions } from "../lib/conditions.js";
import { Downloads } from "../lib/downloads.js";
import { inOrder } from "../lib/order.js";
import { Mended, Pager } from "../lib/pager.js";
import { Card, Field, Select, Warnings } from "../lib/parts.js";
import { Population } from "../lib/population.js";
import { go, to, withQuery } from "../lib/routes.js";
import { Empty, Failure, Loaded } from "../lib/states.js";
import { classOptions } from "../lib/words.js";
import { outcomeColumns, PredictionTable } from "./record/prediction-table.js";
import { jsonIn, jsonOut, RootFrame } from "./record/root-table.js";

const PAGE = 25;

/** What the URL asks for. Cursors are opaque, so it holds those of all pages up to this one. */
function listingOf(model, root, query) {
  const [at, label, fresh] = ["at", "predicted", "fresh"].map((name) => query.get(name));
  const interest = query.get("of") ?? model.positive;
  const outcomes = outcomeColumns(model, interest);
  const ranked = Object.keys(outcomes).find((name) => outcomes[name].kind === "numeric");
  const sort = query.get("sort") ?? (ranked && `-${ranked}`);
  const conditions = jsonIn(query, "where", []);
  const where = jsonOut([
    ...conditions,
    ...(label === null ? [] : [{ column: "_prediction", op: "=", value: label }]),
    ...(fresh ? [{ column: "_in_training", op: "=", value: false }] : []),
  ]);
  const explain = model.task && query.has("reasons") ? true : null;
  const path = model.task ? ["models", model.name, "predictions"] : root.path;
  const all = { path, query: { where, sort, at, explain } };
  return { at, label, fresh, explain, interest, outcomes, sort, conditions, all, cursors: query.getAll("cursor") };
}

function Filters({ model, root, listing, change }) {
  const { at, label, fresh, explain, interest, outcomes, conditions } = listing;
  // The same rows are listed with and without reasons, so the page is kept.
  const toggleReasons = () => change({ reasons: explain ? null : 1, cursor: listing.cursors });
  const pickTime = (event) => {
    event.preventDefault();
    change({ at: event.target.elements.at.value.trim() });
  };
  return html`
    <div class="filters">
      ${
        model.cutoffs &&
        html`<form class="row" onSubmit=${pickTime}>
          <${Field} label="Asked at"><input name="at" key=${at} defaultValue=${at} placeholder="The data's end" /><//>
          <button>Ask</button>
        </form>`
      }
      ${
        model.classes &&
        html`<${Field} label=${model.task === "clustering" ? "Segment" : "Predicted"}>
          <${Select}
            options=${[["", "Any"], ...classOptions(model)]}
            value=${label ?? ""}
            onChange=${(predicted) => change({ predicted })}
          />
        <//>`
      }
      ${
        model.task === "classification" &&
        model.classes.length > 2 &&
        html`<${Field} label="Probability of">
          <${Select}
            options=${[...(model.positive === null ? [["", "Predicted"]] : []), ...classOptions(model)]}
            value=${interest ?? ""}
            onChange=${(of) => change({ of, sort: null })}
          />
        <//>`
      }
      ${
        model.task &&
        html`
          <label class="row tick">
            <input type="checkbox" checked=${Boolean(fresh)} onChange=${() => change({ fresh: fresh ? null : 1 })} />
            Only rows not trained on
          </label>
          <label class="row tick">
            <input type="checkbox" checked=${Boolean(explain)} onChange=${toggleReasons} />
            With reasons, here and in downloads
          </label>
        `
      }
      <${Conditions}
        columns=${inOrder([root.columns, outcomes].flatMap(Object.entries))}
        related=${{ dataset: root.dataset, table: root.name }}
        where=${conditions}
        onChange=${(where) => change({ where: jsonOut(where) })}
      />
    </div>
  `;
}

function OpenKey({ model, root, at }) {
  function open(event) {
    event.preventDefault();
    go(to.record(model.name, new FormData(event.target).getAll("key"), at));
  }
  return html`<form class="row open-key" onSubmit=${open}>
    ${root.keys.map((key) => html`<input name="key" required aria-label=${`Go to ${key}`} placeholder=${key} />`)}
    <button>Open</button>
  </form>`;
}

function noteOf({ task }) {
  if (!task) return "This model predicts nothing. Open a row to see those most like it.";
  if (task === "clustering") return "Open a row to see why it is in its segment.";
  return "Open a row to see why. Rows that it was trained on flatter the model.";
}

function Predictions({ model, root, query }) {
  const listing = listingOf(model, root, query);
  const { all, at, cursors } = listing;
  const reply = useReply({ ...all, query: { ...all.query, limit: PAGE, cursor: cursors.at(-1) } });
  const saving = useAction();
  const change = (changes) => go(withQuery({ cursor: null, ...changes }));
  const actions = html`
    <${OpenKey} model=${model} root=${root} at=${at} />
    ${model.task && html`<${Downloads} request=${all} saving=${saving} noun="row" />`}
  `;
  const list = (page) =>
    page.items.length
      ? html`
          <${PredictionTable} model=${model} root=${root} items=${page.items} listing=${listing} change=${change} />
          <${Pager} reply=${reply} size=${PAGE} cursors=${cursors} onChange=${(cursor) => change({ cursor })} />
        `
      : html`<${Empty} title="No rows match">
          ${query.size > 0 && html`<a class="button" href=${to.predictions(model.name)}>Clear the filters</a>`}
        <//>`;
  return html`
    <${Card}
      title=${model.task ? "Predictions" : "Rows"}
      note=${noteOf(model)}
      actions=${actions}
      request=${reply.request}
    >
      <div class="stack">
        <${Population} population=${model.task && model.population} />
        <${Filters} model=${model} root=${root} listing=${listing} change=${change} />
        <${Mended} reply=${reply} query=${query} />
        <${Failure} error=${saving.error} />
        <${Warnings} warnings=${reply.data?.warnings} />
        <${Loaded} reply=${reply} label=${model.task ? "Predicting every row" : "Loading"}>${list}<//>
      </div>
    <//>
  `;
}

export const PredictionsPage = ({ model: name, query }) =>
  html`<${RootFrame} name=${name}>
    ${(model, root) => html`<${Predictions} model=${model} root=${root} query=${query} />`}
  <//>`;
