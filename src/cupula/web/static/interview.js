// Speed and safety at the bedside: answer keys, a prompt escalation, and no lost answers.

import { post } from "./cupula.js";

const KEYS = { y: "yes", n: "no", d: "(not known)" };
let latestAlert = 0;
let leavingOnPurpose = false;

function answerQuestion(form, key) {
  const buttons = [...form.querySelectorAll(".answers button")];
  (buttons.find((button) => button.value === KEYS[key]) ?? buttons[key - 1])?.click();
}

function answerFlag(form, key) {
  const rows = [...form.querySelectorAll(".flags .row")];
  const row = document.activeElement.closest(".flags .row") ?? rows.find((r) => !r.querySelector(":checked"));
  const radio = row?.querySelector(`[value="${KEYS[key]}"]`);
  if (!radio) return;
  radio.click();
  (row.nextElementSibling?.querySelector("input") ?? form.querySelector(".primary")).focus();
}

addEventListener("keydown", (event) => {
  const form = document.querySelector("[data-page=question], [data-page=screen]");
  const elsewhere = event.target.matches("[type=text], nav a");
  if (!form || elsewhere || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  (form.dataset.page === "screen" ? answerFlag : answerQuestion)(form, event.key.toLowerCase());
});

// The second half of a double click would answer the next question unread.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[data-page=question] button")) event.preventDefault();
  leavingOnPurpose = event.target.matches("[data-afresh], [data-download]");
});

addEventListener("change", async ({ target }) => {
  const slot = document.querySelector("#live-alert");
  if (!slot || !target.closest(".row")) return;
  const fields = new FormData(target.form);
  fields.set("go", "alert");
  fields.set("page", "alert");
  const turn = ++latestAlert;
  const html = await post(target.form, fields);
  if (turn === latestAlert) slot.innerHTML = html;
});

// A figure must never stand beside a gain that it was not worked out for.
addEventListener("input", () => document.querySelector("[data-stale-on-input]")?.remove());

addEventListener("beforeunload", (event) => {
  if (document.querySelector("[data-unsaved]") && !leavingOnPurpose) event.preventDefault();
  leavingOnPurpose = false;
});
