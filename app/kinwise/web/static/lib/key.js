// Asking for the API key, once the service has refused a request for the lack of one.

import { html, useState } from "../vendor/preact-htm.js";
import { apiKey } from "./api.js";
import { Field } from "./parts.js";

export function KeyGate({ children }) {
  const [refusal, setRefusal] = useState(null);
  apiKey.onRefused = setRefusal;
  if (!refusal) return children;

  function submit(event) {
    event.preventDefault();
    apiKey.set(event.target.elements.key.value.trim());
    setRefusal(null);
  }

  return html`
    <form class="card gate stack" onSubmit=${submit}>
      <h1>This service needs a key</h1>
      ${apiKey.get() && html`<p class="notice error" role="alert">${refusal.detail}</p>`}
      <${Field} label="API key" hint="The full key or the read key. It is kept until this tab is closed.">
        <input name="key" type="password" required ref=${(input) => input?.focus()} />
      <//>
      <button class="primary">Continue</button>
    </form>
  `;
}
