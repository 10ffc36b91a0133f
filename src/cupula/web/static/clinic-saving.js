// Nothing entered in a clinic is lost: a form is sent again until it is stored, words are saved as
// they are typed, and a page that holds something unsaved asks before it is left.

import { complain, hooks, parse } from "./cupula.js";

const RETRY_MS = 3_000;
const SLOW_MS = 4_000;
const TIMEOUT_MS = 40_000; // longer than the server waits for its database
const TYPING_MS = 700;
const WORTH_RETRYING = [401, 408, 429, 502, 503, 504, 507];
const NOT_SAVED = "Not saved yet. Keep this page open: it is sent again until Cupula has stored it.";
const SIGNED_OUT = "You are signed out, so this is not saved yet. Keep this page open. ";

let underWay = 0;
let wasRefused = false;
const edited = new Set(); // the forms that have changed since they were last sent

function patientsMessage() {
  return document.querySelector("[data-offline]")?.dataset.offline;
}

function askToSignIn(andThen) {
  complain(SIGNED_OUT);
  const link = Object.assign(document.createElement("a"), { href: "/sign-in", target: "_blank", textContent: "Sign in in another tab" });
  document.querySelector("#complaint").append(link, andThen);
}

// The error page still has the patient's warning, which needs no disk.
async function explain(response) {
  if (response?.status === 401) return askToSignIn(", and it is then saved.");
  const page = response && (await parse(response));
  const warning = patientsMessage() && page?.querySelector("#alarm");
  if (warning) document.querySelector("#alarm")?.replaceWith(warning);
  const cause = response?.status === 507 ? (page.querySelector("main [role=alert]")?.textContent.split(".")[0] ?? "") + ". " : "";
  complain(patientsMessage() ?? cause + NOT_SAVED);
}

async function deliver(address, fields) {
  for (;;) {
    const slow = setTimeout(explain, SLOW_MS);
    const options = { method: "POST", body: new URLSearchParams(fields), signal: AbortSignal.timeout(TIMEOUT_MS) };
    const response = await fetch(address, options).catch(() => null);
    clearTimeout(slow);
    if (response && !WORTH_RETRYING.includes(response.status)) return response;
    await explain(response).catch(() => explain());
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}

// A press that had to wait is sent once more with whatever was entered meanwhile, because its
// answer is about to replace the page.
async function send(form, fields, address) {
  const isLive = fields.get("go") === "live";
  const controls = new FormData(form);
  const pressed = [...fields].filter(([name, value]) => !controls.getAll(name).includes(value));
  edited.delete(form);
  let response = await deliver(address, fields);
  while (!isLive && form.isConnected && edited.delete(form)) response = await deliver(address, [...new FormData(form), ...pressed]);
  wasRefused = isLive && !response.ok;
  if (patientsMessage() && (response.status >= 500 || [403, 413].includes(response.status))) throw new Error();
  return response;
}

const sendOnce = hooks.send;

hooks.send = async (form, fields, address) => {
  if (!isStored(form)) return sendOnce(form, fields, address);
  underWay += 1;
  return send(form, fields, address).finally(() => (underWay -= 1));
};

function isStored(form) {
  return form.id === "visit" && Boolean(form.elements.seen || patientsMessage());
}

function holdsWork(form) {
  return form.id === "visit" ? isStored(form) : form.matches("[data-keeps]");
}

let typing;

addEventListener("input", ({ target }) => {
  if (!target.form || !holdsWork(target.form)) return;
  edited.add(target.form);
  clearTimeout(typing);
  // A half-typed number is a wrong number, so only text is saved while it is being typed.
  if (target.matches("#visit :is(textarea, [type=text]:not([inputmode]))")) {
    typing = setTimeout(() => target.dispatchEvent(new Event("change", { bubbles: true })), TYPING_MS);
  }
});

addEventListener("beforeunload", (event) => {
  if (underWay || wasRefused || [...edited].some((form) => form.isConnected)) event.preventDefault();
});

// A phone may close a page without asking.
addEventListener("pagehide", () => {
  const form = document.querySelector("#visit");
  if (!form || !(underWay || edited.has(form))) return;
  navigator.sendBeacon(form.getAttribute("action"), new URLSearchParams([...new FormData(form), ["go", "live"]]));
});

// Any other form leaves the page when it is sent, so it first makes sure that it will be taken.
async function holdUntilReachable(event) {
  const { target: form, submitter } = event;
  if (form.id === "visit" || !edited.has(form)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  const response = await fetch("/alarms", { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => null);
  if (!response || response.status >= 500) return complain("Cupula is not answering. What you entered is still here: try again.");
  if (!response.ok || !(await response.json()).signed_in) return askToSignIn(", and then send it again.");
  if (edited.delete(form)) form.requestSubmit(submitter);
}

addEventListener("submit", holdUntilReachable, { capture: true });
