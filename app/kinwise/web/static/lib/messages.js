// The service's errors and warnings, as a page says them: in the page's own words, with the steps that help.
//
// A message has a `code`, a `detail` and, if it is an error, fields. `CODES` says what is special about a code. All
// others are reworded by general rules, and offer the control of each field that they name.

import { createContext } from "../vendor/preact-htm.js";
import { to, withoutQuery } from "./routes.js";

/**
 * What the page is about. A model's page gives its `model` and a way to `retrain`; the training form gives its
 * `dataset`, whether it `has(control)`, and a way to `reveal(control)`.
 */
export const Subject = createContext({});

/** The label of the training form's control for each of a request's fields. */
export const LABELS = {
  __proto__: null,
  as_of: "As of",
  cutoffs: "Cut-offs",
  ignore: "Leave out",
  known_after: "Earlier outcomes",
  max_depth: "Keys to follow",
  positive: "Class of interest",
  segments: "Number of segments",
  text_encoder: "Sentence encoder",
  threshold: "Threshold",
  train_keys: "Only among",
  weights: "Weights",
  window: "Only the last",
  within: "In the next",
  algorithm: "Algorithm",
};
// These have a control under their own name.
const PARAMETERS = "set_distance max_set_size paper max_prototypes z iterations s0 alpha beta a p lambda k".split(" ");
const SYNONYMS = { __proto__: null, every: "cutoffs", "cutoffs.at": "cutoffs", "cutoffs.to": "cutoffs" };
const OF_SCHEMA = ["time_column", "known_in_advance", "primary_key"];
const NOUNS = {
  __proto__: null,
  at: "the date asked at",
  baselines: "baselines",
  cutoffs: "cut-offs",
  "cutoffs.at": "the list of cut-offs",
  "cutoffs.to": "the last cut-off",
  column: "column",
  dataset: "dataset",
  every: "the step between cut-offs",
  known_in_advance: "“Known in advance”",
  metrics: "scores",
  path: "path",
  primary_key: "primary key",
  realised: "realised",
  target: "target",
  test_from: "“Test from”",
  time_column: "time column",
  where: "conditions",
};

// A step is {label, href} or {label, run}. One that `writes` is not offered to the read key.
const step = (label, href) => ({ label, href });
const tab = (label, name) => (message, { model }) =>
  (message.model ?? model) && step(label, to.model(message.model ?? model.name, name));
const retrain = (_, { model, retrain }) => model?.dataset && retrain && { label: "Retrain now", run: retrain, writes: true };
const models = () => step("See the models", to.models());
const afresh = () => step("Open the page afresh", withoutQuery());

function tables({ table, dataset: named }, { model, dataset = model?.dataset }) {
  const name = named ?? dataset;
  return name && step(typeof table === "string" ? `Open ${table}` : "Open the dataset", to.dataset(name, { table }));
}

/** Leads to a control of the training form, or with no `name` to the form, filled in as the model was asked for. */
const control = (name) => (_, { model, reveal }) => {
  const label = name ? `Set “${LABELS[name] ?? name}”` : "Change the question";
  if (reveal) return name && { label, run: () => reveal(name), control: name };
  return model?.dataset && { ...step(label, to.train(model.dataset, { like: model.name, show: name })), writes: true };
};

const BROKEN_LINK = { text: () => "This link is cut short or mistyped, so its choices cannot be read.", steps: [afresh] };

/** `text(message)` stands in place of the `detail`, and `steps` come before those of the fields that it names. */
const CODES = {
  __proto__: null,
  broken_link: BROKEN_LINK,
  invalid_json: BROKEN_LINK,
  bad_cursor: BROKEN_LINK,
  page_fault: { text: () => "This page could not be drawn. Its link may be mistyped.", steps: [afresh] },
  wrong_api_key: { text: () => "That key is not this service's. Check it, and try again." },
  missing_api_key: { text: () => "This service needs a key." },
  read_only: { text: () => "The read key cannot change anything. Sign out, and sign in with the full key." },
  not_a_model: { text: () => "This file is not an exported model. Choose one that a model's Export button gave." },
  model_exists: {
    text: (message) =>
      `There is already a model ${message.model}${isReplaceable(message) ? "" : ", which is being trained"}. ` +
      `Choose another name${isReplaceable(message) ? ", or replace it: it is then kept as an earlier version" : ""}.`,
  },
  already_training: { text: ({ model }) => `${model} is being trained already. Wait for that, or cancel it.` },
  dataset_in_use: { text: ({ dataset, models }) => `${dataset} has models: ${models.join(", ")}. Delete them first.` },
  not_a_recommender: { text: ({ model }) => `${model} is no recommender.`, steps: [tab("See its overview")] },
  is_recommender: { steps: [tab("See its recommendations", "recommendations")] },
  unknown_model: { steps: [models] },
  unknown_evaluation: { steps: [models] },
  unknown_dataset: { steps: [() => step("See the datasets", to.datasets())] },
  unknown_prototype: { steps: [tab("See the prototypes", "prototypes")] },
  unknown_version: { steps: [tab("See the versions", "versions")] },
  model_not_ready: { steps: [tab("See its overview")] },
  no_dataset: { steps: [() => ({ ...step("Import it again", to.models({ import: 1 })), writes: true })] },
  stale_model: {
    text: ({ detail }) =>
      `The data has changed since this version was made.${detail.match(/ Version \d+ is newer.*/)?.[0] ?? ""}`,
    steps: [tab("See what has moved", "drift"), retrain],
  },
  deleted_rows: { steps: [retrain] },
  no_reference: { text: () => "This version holds nothing to measure drift from. A retrained one will.", steps: [retrain] },
  schema_changed: { steps: [tables, control()] },
  damaged_model: { steps: [control()] },
  unreadable_dataset: { steps: [tables] },
  no_target: { steps: [control()] },
  no_attributes: { steps: [tables] },
  no_rows: { text: () => "There is no row to compare." },
  stray_times: { steps: [tables] },
  rare_classes: { steps: [control()] },
  fewer_segments: { steps: [control("segments")] },
  invalid_threshold: { steps: [control("threshold")] },
  unused_weight: { steps: [control("weights")] },
  as_of_needed: {
    text: ({ detail }) =>
      `${detail.split(" To learn only")[0]} Under “As of”, choose the time that each row is seen at, or “No time” if ` +
      "all rows are known whenever you predict. Or leave those tables out.",
  },
};

/** A model that is still being trained cannot be replaced. */
export const isReplaceable = (error) => error?.code === "model_exists" && error.detail.includes("replace=true");

const fieldWords = (name) => NOUNS[name] ?? (LABELS[name] ? `“${LABELS[name]}”` : `\`${name}\``);
// What only a program can do: call a route, send a form, or add a parameter to a URL.
const FOR_PROGRAMS = /\b(GET|POST|PUT|PATCH|DELETE)\b|\/v1\/|\?\w+=|\bcurl\b|multipart|Authorization/;
const DECLARED = {
  __proto__: null,
  decimal: "the decimal mark",
  format: "the date format",
  header_row: "the header row",
  kind: "the kind",
  missing: "the missing value",
  primary_key: "the primary key",
};

/** A declaration that a message quotes as JSON, in the words of its form. Anything else stays as it is. */
function declarationWords(json) {
  const shown = (value) => (typeof value === "string" ? `“${value}”` : value);
  try {
    const fields = Object.entries(JSON.parse(json));
    if (!fields.every(([name]) => DECLARED[name])) return json;
    return fields.map(([name, value]) => `${DECLARED[name]} ${[value].flat().map(shown).join(", ")}`).join(" with ");
  } catch {
    return json;
  }
}

const REWORDINGS = [
  [/In the schema, give each parent .*? such as \{.*?\}/, "Give each parent its primary key, and link the tables that refer to it"],
  [/add \{"table": .*\} to the schema's `foreign_keys`/, "add a foreign key"],
  [/declare it in the schema: \{"tables": .*\}\}\}/, "choose that delimiter"],
  [/ for the table in the schema; if it has none, `\[\]`/, "; if it has none, say so"],
  [/(?<=[Dd]eclare )(the column as|its `\w+`:) (?=\{")/g, ""],
  [/(?<=(?:[Dd]eclare|or|else) )\{(?=")(?:[^"{}]|"(?:[^"\\]|\\.)*")*\}/g, declarationWords],
  [/ (with|and) \?replace=true/g, ""],
  [/, or send whole examples inline[^.]*/g, ""],
  [/Send the request/g, "Train it"],
  [/send the request/g, "train it"],
  // A value that was typed into a what-if is no reason to change the schema.
  [/^((?:keys|edits)\[.*), or in the schema[^.]*/, "$1"],
  [/^(`set` of )?keys\[\d+\]( with `set`)?[:,] /, ""],
  [/\bkeys\[\d+\]( with `set`)?/g, "this row"],
  [/\b(edits|where)\[(\d+)\][\w.]*/g, (_, list, n) => `${list === "edits" ? "change" : "condition"} ${Number(n) + 1}`],
  [/Field '(?:params\.|cv\.|target\.)?([^']+)'/g, (_, name) => (/^[\w.]+$/.test(name) ? `\`${name}\`` : name)],
  [/`ignore` (it|them)\b/g, "leave $1 out"],
  [/`ignore` (?=an? |the |that |those |some )/g, "leave out "],
  [/"time_column": null(, without its entry in `reasons`,)?/g, "that it has none"],
  [/, with "aggregate": "list"/g, ", and ask which items"],
  [/('s|later|earlier) `at`/g, "$1 date"],
  [/Ask `at`/g, "Ask at"],
  [/"as_of": false/g, "“No time” under “As of”"],
  [/\b(give|Give|or) `train_keys`/g, (_, verb) => `${verb === "or" ? "or" : "choose"} fewer rows under “Only among”`],
  [/`([\w.]+)`/g, (_, name) => fieldWords(name)],
];

/** A `detail`, less what is meant for programs, and with fields under the names of their controls. */
export function plain(detail) {
  const sentences = REWORDINGS.reduce((text, [from, into]) => text.replace(from, into), detail).split(/(?<=\.) (?=[^a-z]|leave )/);
  const kept = sentences.filter((each) => !FOR_PROGRAMS.test(each));
  // A sentence may now start with a reworded field, but one that starts with a column's name must keep its case.
  const capital = (text) => (detail.startsWith(text.slice(0, 12)) ? text : text.replace(/^[a-z]/, (first) => first.toUpperCase()));
  return kept.map(capital).join(" ") || "The service could not do that.";
}

/** The fields that a message names, in its text or as its `parameter` or `field`. */
function namedIn({ detail = "", parameter, field }) {
  const quoted = [...detail.matchAll(/`([\w.]+)`|"(as_of|time_column)":/g)].map((found) => found[1] ?? found[2]);
  const names = [...quoted, parameter, field?.replace(/^(params|target)\.|\[.*/g, "")];
  return [...new Set(names.map((name) => SYNONYMS[name] ?? name))];
}

/** The `text` to show for an error or a warning, and the `steps` that help, on a page about this `subject`. */
export function told(message, subject) {
  const isBug = message instanceof Error && !message.detail;
  const special = CODES[isBug ? (message instanceof SyntaxError ? "broken_link" : "page_fault") : message.code] ?? {};
  const byField = namedIn(message).map((name) =>
    OF_SCHEMA.includes(name) ? tables : (LABELS[name] || PARAMETERS.includes(name)) && control(name),
  );
  const steps = [...(special.steps ?? []), ...byField].map((make) => make && make(message, subject)).filter(Boolean);
  const useful = steps.filter(({ href, control }) => href !== location.hash && (!control || subject.has(control)));
  return {
    text: special.text?.(message) ?? plain(message.detail),
    steps: [...new Map(useful.map((each) => [each.label, each])).values()],
  };
}
