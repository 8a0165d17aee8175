// The URL of each view. It follows the "#", so that the service need know none of them.

import { useEffect, useState } from "../vendor/preact-htm.js";

/** Lists repeat their name, and what is null or undefined is left out. */
export function queryText(query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, each]));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

const href = (path, query) => `#/${path.map(encodeURIComponent).join("/")}${queryText(query)}`;

export const to = {
  datasets: () => href(["datasets"]),
  dataset: (dataset, query) => href(["datasets", dataset], query),
  train: (dataset, query) => href(["datasets", dataset, "train"], query),
  models: (query) => href(["models"], query),
  evaluation: (id) => href(["evaluations", id]),
  model: (model, tab, query) => href(["models", model, ...(tab ? [tab] : [])], query),
  predictions: (model, query) => href(["models", model, "predictions"], query),
  record: (model, key, at) => href(["models", model, "record"], { key, at }),
};

/** With `replace`, the back button passes over this step. */
export function go(url, { replace = false } = {}) {
  if (replace) location.replace(url);
  else location.assign(url);
}

function current() {
  const [path, ...rest] = location.hash.replace(/^#/, "").split("?");
  const decoded = (part) => new URLSearchParams(`p=${part}`).get("p");
  return { path: path.split("/").filter(Boolean).map(decoded), query: new URLSearchParams(rest.join("?")) };
}

/** The URL of this view, with some of its query changed. Null and "" remove a name. */
export function withQuery(changes) {
  const { path, query } = current();
  const now = [...query.keys()].map((name) => [name, query.getAll(name)]);
  const changed = Object.entries(changes).map(([name, value]) => [name, value === "" ? null : value]);
  return href(path, Object.fromEntries([...now, ...changed]));
}

/** The URL of this view with none of its choices. A record's page keeps its row. */
export function withoutQuery() {
  const { path, query } = current();
  return href(path, { key: query.getAll("key") });
}

export function useLocation() {
  const [place, setPlace] = useState(current);
  useEffect(() => {
    const follow = () => setPlace(current());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return place;
}

/** The parts of the path that the pattern names with ":", or null if it does not match. */
export function match(pattern, path) {
  const names = pattern.split("/").filter(Boolean);
  if (names.length !== path.length || names.some((name, n) => name[0] !== ":" && name !== path[n])) return null;
  return Object.fromEntries(names.flatMap((name, n) => (name[0] === ":" ? [[name.slice(1), path[n]]] : [])));
}
