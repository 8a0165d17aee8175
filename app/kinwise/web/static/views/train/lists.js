// Composing a question whose answer is a list of items.

import { html } from "../../vendor/preact-htm.js";
import { Conditions } from "../../lib/conditions.js";
import { Field, Fold, Select } from "../../lib/parts.js";
import { pathsFrom } from "../../lib/paths.js";

const MOST_STEPS = 4;

export const isList = ({ goal, aggregate }) => goal === "future" && aggregate === "list";

/** The paths through a set to a look-up, each with the table of its `events`, and whether it passes a time. */
export function itemPaths(dataset, root) {
  const all = pathsFrom(dataset, root, MOST_STEPS);
  const at = (path) => all.find((each) => JSON.stringify(each.path) === JSON.stringify(path));
  return all
    .filter(({ many, up }) => many && up)
    .map((found) => {
      const steps = found.path.slice(0, -1).map((_, n) => at(found.path.slice(0, n + 1)));
      const timed = steps.slice(steps.findIndex(({ many }) => many)).some(({ table }) => dataset.tables[table].time_column);
      return { ...found, events: steps.findLast(({ up }) => !up).table, timed };
    });
}

/** The fields that a plan and a model share, or null until the question is complete. */
export function listFields(dataset, { root, path, where, among, within, every, from, to, ignore }) {
  if (!root || !path.length) return null;
  const given = (text) => text || undefined;
  return {
    dataset: dataset.name,
    root,
    target: { path, aggregate: "list", where: where.length ? where : undefined, within: given(within) },
    where: among.length ? among : undefined,
    cutoffs: within && (every || from || to) ? { every: given(every), from: given(from), to: given(to) } : undefined,
    ignore: ignore.length ? ignore : undefined,
  };
}

/** `period` and `cutoffs` are the controls that every question about the future has. */
export function ListFields({ dataset, choices, set, period, cutoffs }) {
  const paths = itemPaths(dataset, choices.root);
  const named = (text) => paths.find(({ path }) => JSON.stringify(path) === text);
  const chosen = named(JSON.stringify(choices.path));
  const choose = (text) =>
    set({ path: JSON.parse(text), where: [], within: named(text)?.timed ? choices.within || "30d" : "" });
  return html`
    <${Field} label="Items" hint="The keys that lead through the events to what is recommended.">
      <${Select}
        options=${[["[]", "Choose…"], ...paths.map(({ path }) => [JSON.stringify(path), path.join(" → ")])]}
        value=${JSON.stringify(choices.path)}
        onChange=${choose}
      />
    <//>
    ${
      chosen &&
      html`
        ${chosen.timed ? period : html`<p class="notice">These rows have no time, so it fills in missing links.</p>`}
        <${Fold} title=${`Count only some ${chosen.events} rows`} used=${choices.where.length}>
          <${Conditions}
            columns=${dataset.tables[chosen.events].columns}
            where=${choices.where}
            onChange=${(where) => set({ where })}
          />
        <//>
        ${choices.within && cutoffs}
      `
    }
  `;
}
