// Hands each link and form to Cupula's Python, on this device, in place of a server.

import { begin, hooks, inTurn, parse } from "./cupula.js";
import { call, mayLeave, reveal, storeApp } from "./storing.js";

const YEAR_MS = 365 * 24 * 60 * 60 * 1000;

let python;
let lastShown;

// As fetch would, for an address such as "/tools". It is a POST if it has a body.
export async function ask(address, body) {
  const sent = new Response(body);
  const type = sent.headers.get("content-type") ?? "";
  const [status, headers, content] = await call(python, { address, type, body: new Uint8Array(await sent.arrayBuffer()) });
  return new Response(content, { status, headers });
}

function present() {
  return location.hash.startsWith("#/") ? location.hash.slice(1) : "/";
}

async function open(address) {
  begin(await parse(await ask(address)));
  reveal("outdated", Date.now() - Date.parse(document.querySelector("#knowledge time").dateTime) > YEAR_MS);
}

hooks.send = (form, fields, address) => ask(address.slice(1), form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields));

hooks.reload = () => (mayLeave() ? open(present()) : history.pushState(lastShown.state, "", lastShown.address));

// Each page replaces <main>. Its place in the history is noted, in case the user will not leave it.
new MutationObserver(() => (lastShown = { state: history.state, address: location.href })).observe(document.body, { childList: true });

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#/']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  inTurn(() => {
    if (!mayLeave()) return;
    history.pushState(null, "", link.href);
    return open(present());
  });
});

// An address was typed, or a bookmark chosen.
addEventListener("popstate", ({ state }) => state === null && location.hash.startsWith("#/") && inTurn(hooks.reload));

async function start() {
  await storeApp();
  reveal("downloading", false);
  python = new Worker(new URL("python.js", import.meta.url), { type: "module" });
  await Promise.race([open(present()), new Promise((_, reject) => (python.onerror = reject))]);
}

if (document.getElementById("unsupported").hidden && isSecureContext) {
  inTurn(() => start().catch(() => (reveal("starting", false), reveal("failed"))));
}
