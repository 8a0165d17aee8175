// One record: its prediction, the reasons, the evidence, its precedents, and what other values would give.

import { html, useEffect } from "../vendor/preact-htm.js";
import { useReply } from "../lib/api.js";
import { keyText } from "../lib/format.js";
import { Card, Warnings } from "../lib/parts.js";
import { go, to, withQuery } from "../lib/routes.js";
import { Empty, Loaded } from "../lib/states.js";
import { Disagreement } from "./record/evidence.js";
import { Neighbours } from "./record/neighbours.js";
import { jsonIn, jsonOut, RootFrame } from "./record/root-table.js";
import { Verdict } from "./record/verdict.js";
import { scoreName, Waterfall } from "./record/waterfall.js";
import { WhatIf } from "./record/what-if.js";

function Explained({ model, root, record, request, prediction, changes, onChange, children }) {
  const { explanation } = prediction;
  const note = `How each value moves the ${scoreName(model, explanation)} away from that of a typical ${root.name}.`;
  return html`
    <${Disagreement} model=${model} explanation=${explanation} />
    <div class="record-top">
      <${Card}
        title=${`${root.name} ${keyText(record.key)}`}
        note=${model.task === "clustering" ? "Its segment" : "The prediction"}
      >
        <${Verdict} model=${model} prediction=${prediction} actual=${record.label} />
      <//>
      <${Card} title="Why" note=${note} request=${request}>
        <div class="scroll">
          <${Waterfall} model=${model} explanation=${explanation} row=${record.row} label="Reasons" />
        </div>
      <//>
    </div>
    <${WhatIf} ...${{ model, root, prediction, request, changes, onChange }} row=${record.row} />
    ${children}
  `;
}

function Record({ model, root, parts, at, query }) {
  const key = parts.length > 1 ? parts : parts[0];
  const where = JSON.stringify(root.keys.map((column, n) => ({ column, op: "=", value: parts[n] })));
  // No column holds the outcome of a question about the future, but the list of predictions does.
  const listed = Boolean(model.cutoffs);
  const stored = useReply({ path: listed ? ["models", model.name, "predictions"] : root.path, query: { where, at } });
  const predicted = useReply(
    model.task && { path: ["models", model.name, "predict"], json: { keys: [key], at, explain: true } },
  );
  const change = (changes, options) => go(withQuery(changes), options);
  useEffect(() => void scrollTo(0, 0), []);

  function page(item) {
    if (!item) {
      return html`<${Empty} title=${`There is no ${root.name} ${keyText(key)}${at ? ` at ${at}` : ""}`}>
        <a class="button" href=${to.predictions(model.name, { at })}>See the list</a>
      <//>`;
    }
    const [row, actual] = listed ? [item.row, item.actual] : [item, item[model.request.target]];
    const record = {
      key,
      at,
      row,
      label: model.task === "clustering" ? predicted.data?.predictions[0].prediction : actual,
    };
    const neighbours = (explanation) =>
      html`<${Neighbours}
        ...${{ model, root, record, explanation }}
        chosen=${query.get("with")}
        onChoose=${(chosen) => change({ with: chosen }, { replace: true })}
      />`;
    if (!model.task)
      return html`<h2>${root.name} ${keyText(key)}</h2>
        ${neighbours()}`;
    return html`<${Loaded} reply=${predicted} label="Explaining">
      ${({ predictions: [prediction], warnings }) => html`
        <${Warnings} warnings=${warnings} />
        <${Explained}
          ...${{ model, root, record, prediction }}
          request=${predicted.request}
          changes=${jsonIn(query, "set", {})}
          onChange=${(changes) => change({ set: jsonOut(changes) })}
        >
          ${neighbours(prediction.explanation)}
        <//>
      `}
    <//>`;
  }

  // A key of the wrong type names no row.
  if (stored.error?.code === "invalid_condition") return page();
  return html`<${Loaded} reply=${stored}>${({ items }) => page(items[0])}<//>`;
}

export function RecordPage({ model: name, query }) {
  const [parts, at] = [query.getAll("key"), query.get("at") ?? undefined];
  return html`<${RootFrame} name=${name}>
    ${(model, root) =>
      parts.length === root.keys.length
        ? html`<${Record} key=${JSON.stringify([parts, at])} ...${{ model, root, parts, at, query }} />`
        : html`<${Empty} title="This address names no record" text=${`It needs a value of ${keyText(root.keys)}.`}>
            <a class="button" href=${to.predictions(name)}>See the list</a>
          <//>`}
  <//>`;
}
