// The paths along a dataset's keys.

const MOST_STEPS = 3;

/** The ways from the root along the keys, shortest first, as {path, table, many}. None turns straight back. */
export function pathsFrom({ foreign_keys }, root, most = MOST_STEPS) {
  const found = [{ path: [], table: root, many: false }];
  for (const { path, table, many, by, up } of found) {
    if (path.length >= most) break;
    for (const key of foreign_keys) {
      if (key.table === table && !(key === by && !up)) {
        found.push({ path: [...path, key.name], table: key.references, many, by: key, up: true });
      }
      if (key.references === table && !(key === by && up)) {
        found.push({ path: [...path, key.reverse_name], table: key.table, many: true, by: key, up: false });
      }
    }
  }
  return found.slice(1);
}
