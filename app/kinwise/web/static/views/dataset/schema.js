// Reading a dataset's description, and turning a correction into the request that makes it.

import { counted } from "../../lib/format.js";

export const totalRows = ({ tables }) => Object.values(tables).reduce((sum, { rows }) => sum + rows, 0);

export const sizeText = (dataset) =>
  [
    counted(Object.keys(dataset.tables).length, "table"),
    counted(totalRows(dataset), "row"),
    counted(dataset.foreign_keys.length, "foreign key"),
  ].join(" · ");

/** The names of a table's columns that have one of the kinds. */
export const columnsOf = ({ columns }, ...kinds) =>
  Object.keys(columns).filter((name) => kinds.includes(columns[name].kind));

/** It names the version that the page shows, so that it cannot undo what someone else has corrected since. */
export const correction = ({ name, version }, patch) => ({
  method: "PATCH",
  path: ["datasets", name, "schema"],
  json: { version, ...patch },
});

export const tableCorrection = (dataset, table, fields) => correction(dataset, { tables: { [table]: fields } });
