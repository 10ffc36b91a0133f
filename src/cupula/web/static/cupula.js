// Conveniences only: every page works without scripts.
//
// A form marked data-in-place is sent in the background, and its answer replaces the page. Earlier
// pages stay in memory, so the browser's Back button works although nothing may be cached.

const pages = new Map();
let shown;
let sending = false;

function present(main) {
  for (const element of main.querySelectorAll("[data-needs-script]")) element.hidden = false;
  return main;
}

function show(page) {
  document.querySelector("main").replaceWith(page.main);
  document.querySelector("nav").replaceWith(page.nav);
  document.title = page.title;
  scrollTo(0, 0);
  const target = ["[autofocus]", "[data-focus]", "h1"].map((s) => page.main.querySelector(s)).find(Boolean);
  if (!target.matches("input")) target.tabIndex = -1;
  target.focus({ preventScroll: target.matches("h1") });
}

function remember(source) {
  const page = { main: present(source.querySelector("main")), nav: source.querySelector("nav"), title: source.title };
  shown = crypto.randomUUID();
  pages.set(shown, page);
  return page;
}

export async function post(form, fields) {
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  return (await fetch(form.getAttribute("action"), { method: "POST", body })).text();
}

function complain(text) {
  document.querySelector("#complaint")?.remove();
  const notice = Object.assign(document.createElement("p"), { id: "complaint", className: "notice danger", role: "alert", textContent: text });
  document.querySelector("main").prepend(notice);
  scrollTo(0, 0);
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-in-place]") || event.submitter?.matches("[data-download]")) return;
  event.preventDefault();
  if (sending) return;
  sending = true;
  try {
    const html = await post(form, new FormData(form, event.submitter));
    document.querySelector("#complaint")?.remove();
    const page = remember(new DOMParser().parseFromString(html, "text/html"));
    history.pushState(shown, "", form.getAttribute("action"));
    show(page);
  } catch {
    complain("Cupula is not answering. Start it again, then try once more: your answers are still here.");
  } finally {
    sending = false;
  }
});

addEventListener("popstate", ({ state }) => {
  if (state === null) return history.replaceState(shown, ""); // a link within the page
  if (state === shown) return;
  if (!pages.has(state)) return location.reload();
  shown = state;
  show(pages.get(state));
});

addEventListener("click", async ({ target }) => {
  if (target.matches("[data-print]")) print();
  if (target.matches("[data-copy]")) {
    const source = document.getElementById(target.dataset.copy);
    try {
      await navigator.clipboard.writeText(source.value);
    } catch {
      source.closest("details").open = true;
      return source.select();
    }
    target.dataset.label ??= target.textContent;
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = target.dataset.label), 2000);
  }
});

remember(document);
history.replaceState(shown, "");
