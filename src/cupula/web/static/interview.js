// Speed and safety at the bedside: answer keys, an alarm that follows the answers, and no lost work.

import { complain, hooks, inTurn, parse, post } from "./cupula.js";

const KEYS = { y: "yes", n: "no", d: "(not known)" };
const LEAVING = "Leave this consultation? Its answers have not been saved.";

// ---- Keys ----

function answerQuestion(group, key) {
  const buttons = [...group.querySelectorAll("button[name]")];
  (buttons.find((button) => button.value === KEYS[key]) ?? buttons[key - 1])?.click();
}

function isAnswered(row) {
  return [...row.querySelectorAll(":checked, [type=hidden]")].some((input) => input.value);
}

// A key answers the row in focus, or nothing. It never changes an answer that has been given.
function answerRow(key) {
  const rows = [...document.querySelectorAll(".row")].filter((row) => row.checkVisibility());
  const isAtTop = document.activeElement.matches("body, h1") && rows[0]?.matches(".tick");
  const row = isAtTop ? rows[0] : document.activeElement.closest(".row");
  if (!KEYS[key] || !row?.querySelector("[value=yes]")) return;
  if (!isAnswered(row)) {
    const choice = row.querySelector(`[value="${KEYS[key]}"]`);
    if (choice) {
      choice.click();
    } else {
      const unticked = row.querySelector("[type=hidden]");
      unticked.value = KEYS[key];
      unticked.dispatchEvent(new Event("change", { bubbles: true }));
    }
  }
  const next = rows[rows.indexOf(row) + 1]?.querySelector("input:not([type=hidden]), textarea");
  (next ?? document.querySelector(".pinned .primary"))?.focus();
}

function nextField(input) {
  const stops = [...input.form.querySelectorAll("[type=text], .tick [value=yes], .pinned .primary")].filter((each) => each.checkVisibility());
  stops.find((each) => input.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING)?.focus();
}

addEventListener("keydown", (event) => {
  const { target } = event;
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && target.matches(".row input")) {
    event.preventDefault();
    return nextField(target);
  }
  const key = event.key.toLowerCase();
  const single = document.querySelector("[data-single]");
  // In an empty box for a number, D can only mean "don't know".
  const typing = target.matches("[type=text], textarea, select") && !(single && key === "d" && !target.value);
  if (typing || target.closest(".masthead") || key.length > 1) return;
  if (target.matches("[type=text]")) event.preventDefault();
  if (!single) answerRow(key);
  else if (single.matches(".answers") || key === "d") answerQuestion(single, key);
});

// ---- One tap, one answer ----

const DOUBLE_TAP_MS = 450;
let pressedOn;
let pointer;

// Not every phone reports a double tap, so a second tap in the same place is ignored for a moment.
function shield({ clientX, clientY }) {
  const cover = Object.assign(document.createElement("div"), { className: "shield" });
  Object.assign(cover.style, { left: `${clientX}px`, top: `${clientY}px` });
  document.body.append(cover);
  setTimeout(() => cover.remove(), DOUBLE_TAP_MS);
}

addEventListener("pointerdown", ({ pointerType }) => (pointer = pointerType));

// The second half of a double click would answer the next page unread.
addEventListener("click", (event) => {
  const main = document.querySelector("main");
  const sends = event.target.closest("#visit button:not([type=button])");
  if (event.detail === 1) pressedOn = main;
  if (event.detail > 1 && (sends || main !== pressedOn)) event.preventDefault();
  else if (event.detail && sends && pointer !== "mouse") shield(event);
});

// ---- A page that follows its answers ----

function renew(fresh, anchor) {
  const top = anchor.getBoundingClientRect().top;
  const focused = document.activeElement;
  for (const part of fresh.querySelectorAll("[data-live], [data-live-class]")) {
    const old = document.getElementById(part.id);
    if (!old) continue;
    old.className = part.className;
    // A part that holds controls has a key, and is left alone until that changes.
    const same = part.dataset.live ? part.dataset.live === old.dataset.live : part.innerHTML === old.innerHTML;
    if (same || !part.matches("[data-live]")) continue;
    old.dataset.live = part.dataset.live;
    // Controls that stay are moved across, with whatever has been entered since the form was sent.
    for (const control of part.querySelectorAll(".row, [data-kept]")) {
      const kept = old.querySelector(`#${control.id}`);
      if (kept) control.replaceWith(kept);
    }
    old.replaceChildren(...part.childNodes);
  }
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
  if (!anchor.isConnected) return;
  scrollBy(0, anchor.getBoundingClientRect().top - top); // nothing moves under a finger
}

let waiting = false;

addEventListener("change", ({ target }) => {
  const { form } = target;
  if (target.matches(".tick [type=checkbox]")) {
    const row = target.closest(".tick");
    for (const other of row.querySelectorAll(":checked")) other.checked = other === target;
    if (form.id === "visit") row.querySelector("[type=hidden]").value = "";
  }
  if (target.matches(".test .row *")) target.closest(".test").querySelector("[name=not-done]:checked")?.click();
  if (target.checked && target.dataset.excludes) {
    for (const other of form.querySelectorAll(`[name=${target.dataset.excludes}]`)) other.checked = false;
  }
  if (target.dataset.presses) return document.getElementById(target.dataset.presses).click();
  if (form?.id !== "visit" || form.querySelector("[data-single]") || waiting) return;
  waiting = true;
  inTurn(async () => {
    waiting = false;
    if (!form.isConnected) return;
    const fields = new FormData(form);
    fields.set("go", "live");
    const fresh = await parse(await post(form, fields));
    if (fresh.querySelector("#carried")) renew(fresh, target.closest(".row") ?? target);
    else complain(fresh.querySelector("main [role=alert], h1").textContent);
  });
});

// "118/70" typed in a pressure's first box runs on into its second.
addEventListener("input", ({ target }) => {
  const [upper, lower] = target.closest(".pressure")?.querySelectorAll("[type=text]") ?? [];
  const pair = target === upper && upper.value.match(/^([^/]+)\/([^/]*)$/);
  if (!pair) return;
  [upper.value, lower.value] = [pair[1].trim(), pair[2].trim()];
  lower.focus();
});

// Hide the prognosis when the gain is edited, since it was for the old gain.
addEventListener("input", () => document.querySelector("[data-stale-on-input]")?.remove());

// ---- No lost work ----

// A consultation is identified by its first form, however many pages follow.
function beginning(form) {
  const earlier = form.closest("main").cameFrom;
  return earlier?.id === "visit" && earlier.action === form.action ? beginning(earlier) : form;
}

const latest = new Map();

// Back and Forward choose the page. The answers are always the latest.
hooks.revisit = (main) => {
  const [left, wanted] = [document.querySelector("#visit"), main.querySelector("#visit")];
  if (left) latest.set(beginning(left), left);
  const form = wanted && latest.get(beginning(wanted));
  if (!form) return null;
  const fields = new FormData(form);
  fields.set("go", `back:${wanted.elements.page.value}`);
  return [form, fields];
};

let leaving = false;

function hasUnsavedWork() {
  const forms = document.querySelector("#visit") ? [document] : [...latest.values()];
  return !leaving && forms.some((form) => form.querySelector("[data-unsaved]"));
}

addEventListener("saved", ({ target }) => {
  if (target.matches("[data-saves]")) document.querySelector("[data-unsaved]")?.removeAttribute("data-unsaved");
});

addEventListener("click", (event) => {
  if (event.target.closest("a[href^='/']:not([target])") && hasUnsavedWork()) {
    leaving = confirm(LEAVING);
    if (!leaving) event.preventDefault();
  }
});

// The offline app's stand-in for unloading the page.
addEventListener("leave", (event) => {
  if (hasUnsavedWork() && !confirm(LEAVING)) event.preventDefault();
  else latest.clear();
});

addEventListener("beforeunload", (event) => {
  if (hasUnsavedWork()) event.preventDefault();
  leaving = false;
});
