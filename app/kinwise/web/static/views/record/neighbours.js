// A record's precedents and rival or, where nothing is predicted, the rows most like it.

import { html } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { keyText } from "../../lib/format.js";
import { Card, Warnings } from "../../lib/parts.js";
import { Empty, Loaded } from "../../lib/states.js";
import { MatchingRows } from "./matching-rows.js";
import { SideBySide } from "./side-by-side.js";

const SIMILAR = 4;
const idOf = ({ key, at }) => keyText(at ? [key, at].flat() : key);

/** The rival is often one of the precedents, and is then shown once. */
function precedentsOf({ precedents, rival }) {
  const isRival = (each) => Boolean(rival) && idOf(each) === idOf(rival);
  const all = !rival || precedents.some(isRival) ? precedents : [...precedents, rival];
  return all.map((each) => ({ ...each, role: isRival(each) ? "Rival" : "Precedent" }));
}

function noteOf(model, explanation) {
  if (!explanation) return "The nearest rows, judged by their own columns and by their related tables.";
  if (model.task === "regression") return "The training examples most like it.";
  const what = model.task === "clustering" ? "segment" : "outcome";
  return `The training examples most like it, whatever their ${what}. The rival is the nearest whose ${what} is not the predicted one.`;
}

/** `chosen` names the neighbour whose related rows are shown. */
export function Neighbours({ model, root, record, explanation, chosen, onChoose }) {
  const named = explanation && precedentsOf(explanation);
  const among = named?.map(({ key, at }) => ({ key, at }));
  const json = { key: record.key, at: record.at, k: among?.length || SIMILAR, among, explain: true };
  const reply = useReply({ path: ["models", model.name, "similar"], json });
  const found = reply.data?.neighbors ?? [];
  const neighbors = !named
    ? found
    : named.flatMap(({ role, label, alike, ...each }) =>
        found.filter((one) => idOf(one) === idOf(each)).map((one) => ({ ...one, role, label, alike })),
      );
  const paired = neighbors.some(({ matches }) => matches.length);
  const neighbor = paired && (neighbors.find((each) => idOf(each) === chosen) ?? neighbors[0]);
  const shared = { model, record, reasons: explanation?.reasons ?? [] };
  const comparison = () => html`
    ${!explanation && html`<${Warnings} warnings=${reply.data?.warnings} />`}
    ${
      neighbors.length
        ? html`<${SideBySide}
            ...${{ ...shared, root, neighbors }}
            chosen=${neighbor}
            onChoose=${(each) => onChoose(idOf(each))}
          />`
        : html`<${Empty}
            title="Nothing to compare it with"
            text=${model.cutoffs && "No other outcome was known by then."}
          />`
    }
  `;
  return html`
    <${Card} title=${named ? "Precedents" : "Similar rows"} note=${noteOf(model, explanation)} request=${reply.request}>
      <${Loaded} reply=${reply} label="Comparing">${comparison}<//>
    <//>
    ${neighbor && html`<${MatchingRows} ...${shared} neighbor=${neighbor} request=${reply.request} />`}
  `;
}
