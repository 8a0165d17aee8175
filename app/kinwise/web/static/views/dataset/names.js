// Names that the service accepts for datasets and models.

import { html } from "../../vendor/preact-htm.js";
import { Field } from "../../lib/parts.js";

/** A valid name like the text, which is not among those `taken`. */
export function freeName(text, taken, fallback) {
  const plain = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const base =
    plain
      .replace(/[^a-z0-9_]+/g, "-")
      .replace(/^[-_]+|-+$/g, "")
      .slice(0, 58) || fallback;
  let name = base;
  for (let count = 2; taken.includes(name); count++) name = `${base}-${count}`;
  return name;
}

/** A file's name, less its extensions. */
export const stem = (file) => file.name.replace(/(\.\w+)?(\.gz)?$/i, "");

export const NameField = ({ label, value, onChange }) => html`
  <${Field} label=${label} hint="Letters, digits, “_”, “.” and “-”.">
    <input
      required
      maxlength="64"
      pattern=${"[A-Za-z0-9][\\w.\\-]*"}
      value=${value}
      onInput=${(event) => onChange(event.target.value)}
    />
  <//>
`;
