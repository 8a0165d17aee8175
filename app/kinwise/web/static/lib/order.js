// Objects that keep their keys in order. A plain one moves keys such as "2024" to the front.

// No name holds this character. A key that starts with it is no longer a number, and so keeps its place.
const MARK = "\0";

/** As `Object.fromEntries`. A copy by spreading is a plain object again. */
export function inOrder(entries) {
  const keys = [...new Set(entries.map(([key]) => key))];
  return new Proxy(Object.freeze(Object.fromEntries(entries)), { ownKeys: () => keys });
}

/** As `JSON.parse`, for the service's replies, which have no spaces between their parts. */
export function parseInOrder(text) {
  const marked = text.replace(/([{,]")(\d+":)/g, "$1\\u0000$2");
  if (marked === text) return JSON.parse(text);
  return JSON.parse(marked, (_, value) => {
    const entries = value && typeof value === "object" && !Array.isArray(value) ? Object.entries(value) : [];
    if (!entries.some(([key]) => key.startsWith(MARK))) return value;
    return inOrder(entries.map(([key, each]) => [key.startsWith(MARK) ? key.slice(1) : key, each]));
  });
}
