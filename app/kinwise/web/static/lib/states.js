// What a view shows while it waits, when it fails, and when it has nothing.

import { html } from "../vendor/preact-htm.js";

/** The service's own words, in which backticks mark the name of a field. */
export const Sentence = ({ text }) =>
  text.split(/`([\w.]+)`/).map((part, n) => (n % 2 ? html`<code>${part}</code>` : part));

export const Loading = ({ label = "Loading" }) =>
  html`<div class="state" role="status"><span class="spinner"></span>${label}…</div>`;

export const Failure = ({ error, retry }) =>
  error &&
  html`
    <div class="notice error row spread" role="alert">
      <span><${Sentence} text=${error.detail ?? error.message} /></span>
      ${retry && html`<button type="button" onClick=${retry}>Try again</button>`}
    </div>
  `;

export const Empty = ({ title, text, children }) =>
  html`<div class="state empty">
    <h2>${title}</h2>
    ${text && html`<p>${text}</p>`}${children}
  </div>`;

/** Shows `children(data)` once a reply of `useReply` has come, and dims it while the next is on its way. */
export function Loaded({ reply, label, children }) {
  if (reply.error) return html`<${Failure} error=${reply.error} retry=${reply.reload} />`;
  if (reply.data === undefined) return html`<${Loading} label=${label} />`;
  return html`<div class="loaded stack" aria-busy=${String(reply.loading)}>${children(reply.data)}</div>`;
}
