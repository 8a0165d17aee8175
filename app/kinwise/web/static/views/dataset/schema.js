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

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));

/** Guessed kinds and times are left out, so that they stay guesses and keep their warnings. */
function declared(table) {
  const { primary_key, time_column, end_column, columns, rows, reasons, ...rest } = table;
  const { time_column: timeIsGuessed, end_column: endIsGuessed, ...otherReasons } = reasons ?? {};
  const said = Object.entries(columns)
    .map(([name, column]) => [
      name,
      column.reason
        ? { missing: column.missing, similarity: column.similarity, known_in_advance: column.known_in_advance }
        : column,
    ])
    .filter(([, column]) => Object.values(column).some(Boolean));
  return {
    ...rest,
    primary_key: primary_key?.length ? primary_key : undefined,
    time_column: timeIsGuessed ? undefined : time_column,
    end_column: endIsGuessed ? undefined : end_column,
    reasons: Object.keys(otherReasons).length ? otherReasons : undefined,
    columns: Object.fromEntries(said),
  };
}

/** A PUT replaces all that was declared, so it repeats that. `edit(schema)` changes the schema in place. */
export function correction(dataset, edit) {
  // A key that is left out is lost if it was declared, so the list goes unless it surely was not.
  const undeclared = dataset.warnings.some(({ code }) => code === "unlinked_tables");
  const alone = Object.keys(dataset.tables).length === 1 && !dataset.foreign_keys.length;
  const json = {
    tables: mapValues(dataset.tables, declared),
    foreign_keys: undeclared || alone ? undefined : dataset.foreign_keys,
  };
  edit(json);
  return { method: "PUT", path: ["datasets", dataset.name, "schema"], json };
}
