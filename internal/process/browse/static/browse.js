// Every page works without this file. It fills in slow parts, and adds a few conveniences.
"use strict";

const pollMillis = 10_000;
let leaving = new AbortController();

async function fill(place, address) {
  const { signal } = leaving;
  try {
    const response = await fetch(address, { signal });
    if (response.status === 401) return location.reload();
    const part = document.createElement("template");
    part.innerHTML = await response.text(); // the server has escaped all text in it
    if (place.outerHTML !== part.innerHTML) place.replaceWith(part.content);
  } catch {
    if (signal.aborted) return;
    place.className = "failed";
    place.textContent = "The server did not answer.";
  }
}

addEventListener("pageshow", () => {
  leaving = new AbortController();
  for (const place of document.querySelectorAll("[data-part]")) fill(place, place.dataset.part);
});
addEventListener("pagehide", () => leaving.abort());

setInterval(() => {
  const place = document.querySelector("[data-again]");
  if (place && !document.hidden) fill(place, place.dataset.again);
}, pollMillis);

// A browser that has signed in sends no cookie after a link from another site, or outside
// the prefix. Storage belongs to this origin alone, port included, so it can keep that.
const { home } = document.documentElement.dataset;
const signIn = document.querySelector("#sign-in");
if (home) localStorage.prefix = home.split("/")[1];
if (signIn && !("tried" in signIn.dataset)) {
  const isOutside = localStorage.prefix && !location.pathname.startsWith(`/${localStorage.prefix}/`);
  if ("fromElsewhere" in signIn.dataset) location.replace(location.pathname + location.search);
  else if (isOutside) location.replace(`/${localStorage.prefix}${signIn.dataset.address}`);
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.onclick = async () => {
    await navigator.clipboard.writeText(button.nextElementSibling.textContent);
    button.textContent = "Copied";
  };
}

for (const button of document.querySelectorAll("[data-tick]")) {
  button.hidden = false;
  button.onclick = () => {
    const boxes = [...button.form.querySelectorAll("[type=checkbox]")];
    const tick = !boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = tick;
  };
}

// A click on a cell shows it whole. It also puts its value in the filter, unless it was to select some text.
addEventListener("click", ({ target }) => {
  const cell = target.closest("#preview tbody td");
  cell?.classList.add("whole");
  const column = cell?.closest("table").rows[0].cells[cell.cellIndex].dataset.column;
  if (!column || !getSelection().isCollapsed || cell.querySelector(".cut, del") || /[\r\n]/.test(cell.textContent)) return;
  const fields = document.querySelector("#filter").elements;
  fields.column.value = column;
  fields.op.value = cell.querySelector(".null") ? "null" : "eq";
  fields.value.value = cell.textContent;
  fields.value.focus({ preventScroll: true });
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  document.querySelector("[data-shortcut]")?.focus();
});
