// An attribute in plain words: `account.trans.min(balance)` is "lowest balance" in account › trans.

import { html } from "../vendor/preact-htm.js";
import { percent, shown } from "./format.js";

const SUMMARIES = {
  min: "lowest",
  max: "highest",
  mean: "average",
  sum: "total",
  spread: "spread of",
  latest: "latest",
  count: "number of",
  share: "share with",
  missing: "missing",
  share_below_zero: "share with negative",
};

const stepsOf = ({ summary }) => summary?.match(/\w+/g) ?? [];

function wordsOf(item) {
  const { attribute, path, column, level, window } = item;
  const steps = stepsOf(item);
  const witness = steps.includes("nearest") && attribute.match(/nearest\((.*?)\)+$/s)?.[1];
  if (witness)
    return witness === "landmarks" ? "closest row's distance to known rows" : `distance to a row with ${witness}`;
  if (!steps.every((step) => step in SUMMARIES)) return attribute;
  if (column === null && !steps.length) return `all ${path.at(-1)} rows, matched`;
  const name = attribute.includes(`age(${column})`) ? `days since ${column}` : column;
  const subject = column === null ? `${path.at(-1)} rows` : level === null ? name : `${name} = ${level}`;
  // The lowest of the lowest is the lowest, and an average of averages is near enough one.
  const distinct = steps.filter((step, n) => step !== steps[n - 1]);
  const words = [...distinct.map((step) => SUMMARIES[step]), subject].join(" ");
  return window ? `${words}, last ${window}` : words;
}

export const AttributeName = ({ item }) => html`
  <span class="attribute" title=${item.attribute}>
    <span>${wordsOf(item)}</span>
    ${item.path.length > 0 && html`<small>${item.path.join(" › ")}</small>`}
  </span>
`;

/** Shares are shown as percentages. */
export function attributeValue(item, value) {
  const isShare = stepsOf(item).some((step) => step.startsWith("share"));
  return isShare && typeof value === "number" ? percent(value, value > 0 && value < 0.1 ? 1 : 0) : shown(value);
}
