// Signing in and out, and what the key allows.

import { html, useEffect, useRef } from "../vendor/preact-htm.js";
import { access, apiKey, useReply } from "./api.js";
import { Badge, Field } from "./parts.js";
import { Failure, Loading } from "./states.js";

/** False under the read key. Whatever would change something is then not offered. */
export const useMayWrite = () => access.use() !== "read";

/** Shows its children only to a key that may write, and else `otherwise`. */
export const MayWrite = ({ children, otherwise = null }) => (useMayWrite() ? children : otherwise);

function signOut() {
  sessionStorage.clear();
  location.reload();
}

export function Session() {
  const level = access.use();
  if (!apiKey.get() || !["read", "write"].includes(level)) return null;
  return html`<div class="row">
    ${level === "read" && html`<${Badge} title="This key can look and ask, but not change anything">read only<//>`}
    <button type="button" class="quiet" onClick=${signOut}>Sign out</button>
  </div>`;
}

function SignIn() {
  const input = useRef();
  useEffect(() => input.current.focus(), []);

  function submit(event) {
    event.preventDefault();
    apiKey.set(input.current.value.trim());
  }

  return html`
    <form class="card gate stack" onSubmit=${submit}>
      <h1>This service needs a key</h1>
      ${apiKey.get() && html`<${Failure} error=${{ code: "wrong_api_key" }} />`}
      <${Field} label="API key" hint="The full key or the read key. It is kept until you sign out or close this tab.">
        <input name="key" type="password" required ref=${input} />
      <//>
      <button class="primary">Continue</button>
    </form>
  `;
}

/** Any reply tells what the key allows. */
function Checking() {
  const reply = useReply({ path: ["jobs"], query: { limit: 1 } });
  return reply.error ? html`<${Failure} error=${reply.error} retry=${reply.reload} />` : html`<${Loading} />`;
}

/** Asks for a key once the service has refused a request for the lack of one. */
export function KeyGate({ children }) {
  const level = access.use();
  if (level === "refused") return html`<${SignIn} />`;
  return level === "unknown" ? html`<${Checking} />` : children;
}
