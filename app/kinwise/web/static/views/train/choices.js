// What the training form holds: its place in the URL, its defaults, and the request that it stands for.

import { pathsFrom } from "../../lib/paths.js";
import { columnsOf } from "../dataset/schema.js";
import { paramsOf } from "./parameters.js";

const TEXTS = {
  goal: "column",
  root: "",
  target: "",
  task: "",
  aggregate: "count",
  column: "",
  within: "90d",
  test: "above",
  bound: "0",
  every: "",
  from: "",
  to: "",
  segments: "",
  known_after: "",
  delay: "30d",
  window: "",
  depth: "",
  algorithm: "auto",
  encoder: "",
  positive: "",
  threshold: "",
  job: "",
  // The model whose request the form started from.
  like: "",
  // These two are suggested until they are chosen.
  as_of: null,
  name: null,
};
// `where` is on the events, and `among` on the root's rows. `kept` names fields of that model that have no control.
const LISTS = ["path", "where", "among", "ignore", "weights", "params", "kept"];
/** As `known_after`, it stands for the duration in `delay`. */
export const DELAYED = "+";

// A list that cannot be read is a fault: without it, the form would ask something else than the link's author did.
const listIn = (query, field) => JSON.parse(query.get(field)) ?? [];

export function choicesIn(query, { tables }) {
  const choices = {
    ...Object.fromEntries(Object.entries(TEXTS).map(([field, usual]) => [field, query.get(field) ?? usual])),
    ...Object.fromEntries(LISTS.map((field) => [field, listIn(query, field)])),
  };
  const names = Object.keys(tables);
  return names.includes(choices.root) ? choices : { ...choices, root: names.length === 1 ? names[0] : "" };
}

export const queryOf = (choices) => ({
  ...Object.fromEntries(
    Object.entries(TEXTS).map(([field, usual]) => [field, choices[field] === usual ? null : choices[field]]),
  ),
  ...Object.fromEntries(LISTS.map((field) => [field, choices[field].length ? JSON.stringify(choices[field]) : null])),
});

/** The paths that can lead to events, and the chosen one. */
export function eventPaths(dataset, { root, path }) {
  const paths = pathsFrom(dataset, root).filter(({ many }) => many);
  return { paths, chosen: paths.find((each) => JSON.stringify(each.path) === JSON.stringify(path)) };
}

export const targetsOf = (table) => columnsOf(table, "nominal", "boolean", "ordinal", "numeric");

export const hasTarget = ({ goal }) => goal === "column" || goal === "future";

/** A column; "" to use every row; or null if there is no column to predict, or none was chosen and the root has no time. */
export const asOf = (dataset, { as_of, root, goal }) =>
  goal === "column" ? (as_of ?? dataset.tables[root].time_column ?? null) : null;

/** The root's times at which a target may have become known. */
export const laterTimes = (dataset, choices) =>
  columnsOf(dataset.tables[choices.root], "datetime").filter((name) => name !== asOf(dataset, choices));

/** One of those; DELAYED; or "" if earlier rows' targets stay hidden. */
export function knownAfter(dataset, choices) {
  const offered = choices.goal === "column" && asOf(dataset, choices) ? [DELAYED, ...laterTimes(dataset, choices)] : [];
  return offered.includes(choices.known_after) ? choices.known_after : "";
}

/** Whether a sentence encoder would be used, and have something to read. */
export const canEncode = ({ tables }, choices) =>
  choices.algorithm === "auto" &&
  hasTarget(choices) &&
  Object.values(tables).some((table) => columnsOf(table, "text").length > 0);

/** Whether a question about the future asks for one of a column's values. */
export const picksValue = ({ aggregate }) => ["first", "mode"].includes(aggregate);

export const isYesOrNo = (choices) => choices.goal === "future" && Boolean(choices.test) && !picksValue(choices);

/** Of a yes-or-no question about the future, the usual class of interest is the yes. */
export const positiveOf = (choices) => choices.positive || (isYesOrNo(choices) ? "true" : "");

const given = (text) => text || undefined;
const numeric = (text) => (text === "" ? undefined : Number(text));

function future(choices) {
  const { path, aggregate, column, where, within, bound, every, from, to } = choices;
  const test = isYesOrNo(choices) && choices.test;
  if (!path.length || !within || (aggregate !== "count" && !column) || (test && bound === "")) return null;
  return {
    target: {
      path,
      aggregate,
      column: aggregate === "count" ? undefined : column,
      where: where.length ? where : undefined,
      within,
      ...(test && { [test]: Number(bound) }),
    },
    cutoffs: every || from || to ? { every: given(every), from: given(from), to: given(to) } : undefined,
  };
}

const QUESTIONS = {
  column: ({ target, task }) => (target ? { target, task: given(task) } : null),
  future,
  segments: () => ({ task: "clustering" }),
  similar: () => ({}),
};

/** The fields that a plan and a model share, or null until the question is complete. */
export function fieldsOf(dataset, choices) {
  const question = choices.root && QUESTIONS[choices.goal]?.(choices);
  if (!question) return null;
  const time = asOf(dataset, choices);
  const as_of = time === "" ? false : given(time);
  const known = knownAfter(dataset, choices);
  const params = {
    ...paramsOf(choices),
    ...(choices.goal === "segments" && choices.segments && { segments: Number(choices.segments) }),
    ...(choices.encoder && canEncode(dataset, choices) && { text_encoder: choices.encoder }),
  };
  const weights = choices.weights.map((place) => ({ ...place, weight: numeric(place.weight) }));
  return {
    dataset: dataset.name,
    root: choices.root,
    ...question,
    where: choices.among.length ? choices.among : undefined,
    as_of,
    known_after: given(known === DELAYED ? choices.delay : known),
    window: as_of || choices.goal === "future" ? given(choices.window) : undefined,
    max_depth: numeric(choices.depth),
    ignore: choices.ignore.length ? choices.ignore : undefined,
    algorithm: choices.algorithm,
    params: Object.keys(params).length ? params : undefined,
    weights: weights.length ? weights : undefined,
    threshold: choices.threshold === "" ? undefined : Number((choices.threshold / 100).toPrecision(12)),
    positive: given(positiveOf(choices)),
  };
}
