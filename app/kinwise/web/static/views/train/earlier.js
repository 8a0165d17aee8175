// The training form, filled in from the request of an earlier model.

import { html } from "../../vendor/preact-htm.js";
import { counted } from "../../lib/format.js";
import { DELAYED } from "./choices.js";

const text = (value) => String(value ?? "");
const isDay = (moment) => /^(\d{4}-\d\d-\d\d)?$/.test(moment ?? "");

/** "table" and "table.column" as objects. A table's own name may hold a dot. */
function placeOf({ tables }, place) {
  if (typeof place !== "string") return place;
  if (place in tables) return { table: place };
  const table = Object.keys(tables).find((name) => place.startsWith(`${name}.`));
  return table ? { table, column: place.slice(table.length + 1) } : { table: place };
}

function eventChoices({ path, aggregate, column, where, within, above, below }, cutoffs) {
  const hasControls = isDay(cutoffs?.from) && isDay(cutoffs?.to);
  return {
    goal: "future",
    path,
    aggregate: aggregate ?? "count",
    column: text(column),
    where: where ?? [],
    within: text(within),
    test: above != null ? "above" : below != null ? "below" : "",
    bound: text(above ?? below ?? 0),
    ...(hasControls && { every: text(cutoffs?.every), from: text(cutoffs?.from), to: text(cutoffs?.to) }),
  };
}

function questionChoices({ target, task, cutoffs }) {
  if (!target) return { goal: task === "clustering" ? "segments" : "similar" };
  return typeof target === "string" ? { goal: "column", target, task: text(task) } : eventChoices(target, cutoffs);
}

/** The choices that stand for a request. */
export function choicesLike(dataset, request) {
  const { segments, text_encoder, ...params } = request.params ?? {};
  const isDelay = request.known_after && !(request.known_after in dataset.tables[request.root].columns);
  return {
    ...questionChoices(request),
    name: request.name,
    root: request.root,
    among: request.where ?? [],
    as_of: request.as_of || "",
    ...(isDelay ? { known_after: DELAYED, delay: request.known_after } : { known_after: text(request.known_after) }),
    window: text(request.window),
    depth: text(request.max_depth),
    ignore: (request.ignore ?? []).map((place) => placeOf(dataset, place)),
    weights: (request.weights ?? []).map((place) => ({ ...place, weight: text(place.weight) })),
    algorithm: request.algorithm ?? "auto",
    positive: text(request.positive),
    threshold: request.threshold == null ? "" : text(Number((100 * request.threshold).toPrecision(12))),
    segments: text(segments),
    encoder: text(text_encoder),
    params: Object.entries(params).flatMap(([name, value]) => (value == null ? [] : [[name, text(value)]])),
  };
}

const isGiven = (value) => value != null && (typeof value !== "object" || Object.keys(value).length > 0);

/** The names of a request's fields that the form's `fields` lack, since it has no control for them. */
export const unmatched = (request, fields) =>
  Object.keys(request).filter((name) => name !== "name" && isGiven(request[name]) && fields?.[name] === undefined);

/** `kept` has the fields that go along as they were. */
export function Kept({ model, kept, set }) {
  const names = Object.keys(kept);
  const words = (name) => (name === "train_keys" ? `only ${counted(kept[name].length, "chosen row")}` : `${name}: ${JSON.stringify(kept[name])}`);
  const chip = (name) => html`<span class="condition">
    <span class="clip" title=${words(name)}>${words(name)}</span>
    <button type="button" aria-label=${`Remove: ${name}`} onClick=${() => set({ kept: names.filter((each) => each !== name) })}>×</button>
  </span>`;
  return (
    names.length > 0 &&
    html`<div class="field" role="group" aria-label="Also asked"><span>Also, as in ${model}</span><div class="row wrap">${names.map(chip)}</div></div>`
  );
}
