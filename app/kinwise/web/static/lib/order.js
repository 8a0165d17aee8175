// Objects that keep their keys in order. A plain one moves keys such as "2024" to the front.

// No name holds this character. A key that starts with it is no longer a number, and so keeps its place.
const MARK = "\0";

/** As `Object.fromEntries`. A copy by spreading is a plain object again. */
export function inOrder(entries) {
  const keys = [...new Set(entries.map(([key]) => key))];
  return new Proxy(Object.freeze(Object.fromEntries(entries)), { ownKeys: () => keys });
}

const LONG_INTEGER = /[:,[]-?\d{16,}[,}\]]/;

/**
 * As `JSON.parse`, for the service's replies, which have no spaces between their parts. A whole number that would be
 * rounded stays text: as a key, it would name another row.
 */
export function parseInOrder(text) {
  const marked = text.replace(/([{,]")(\d+":)/g, "$1\\u0000$2");
  if (marked === text && !LONG_INTEGER.test(text)) return JSON.parse(text);
  return JSON.parse(marked, (_, value, { source = "" } = {}) => {
    if (/^-?\d+$/.test(source) && !Number.isSafeInteger(value)) return source;
    const entries = value && typeof value === "object" && !Array.isArray(value) ? Object.entries(value) : [];
    if (!entries.some(([key]) => key.startsWith(MARK))) return value;
    return inOrder(entries.map(([key, each]) => [key.startsWith(MARK) ? key.slice(1) : key, each]));
  });
}
