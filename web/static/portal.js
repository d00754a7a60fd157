"use strict";

const offline = document.getElementById("offline");
const momentFormat = new Intl.DateTimeFormat(undefined, { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
const exactFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });

function showTimes() {
  for (const element of document.querySelectorAll("time[datetime]:not([title])")) {
    const moment = new Date(element.dateTime);
    element.textContent = (element.matches("[data-exact]") ? exactFormat : momentFormat).format(moment);
    element.title = moment.toString();
  }
  for (const element of document.querySelectorAll("[data-since]")) {
    const seconds = Math.max(0, Math.round((Date.now() - new Date(element.dataset.since)) / 1000));
    element.textContent = seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m${seconds % 60}s`;
  }
}
showTimes();
setInterval(showTimes, 1000);
document.addEventListener("htmx:afterSwap", showTimes);

// Live parts are morphed, not replaced, so that a click, the focus or a selection survives an update.
Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name, element) =>
  name !== "open" && !(element.matches("[data-keep]") && (name === "checked" || name === "value"));
Idiomorph.defaults.callbacks.beforeNodeMorphed = (node, next) => !(node.matches?.("[data-panel]") && node.id === next.id);
// A tab that is out of view fetches what it lacks, but does not go on polling.
document.addEventListener("htmx:beforeRequest", (event) => {
  const hasAsked = event.target.hasAsked || !event.target.matches('[hx-trigger^="load"]');
  event.target.hasAsked = true;
  if (event.target.matches("[data-poll]") && document.hidden && hasAsked) event.preventDefault();
});
// A log that is followed for hours must not fill the tab's memory.
document.addEventListener("htmx:afterSettle", () => {
  const rows = document.querySelector("#lines > div")?.children;
  while (rows?.length > 5000) rows[0].remove();
});
document.addEventListener("htmx:afterOnLoad", (event) => { offline.hidden = event.detail.xhr.status < 400; });
document.addEventListener("htmx:sendError", () => { offline.hidden = false; });

// A page that answers a form stands for the form's own page in the history, so that a reload sends nothing again.
if (document.body.dataset.reload) history.replaceState(null, "", document.body.dataset.reload);

// A second click on a button would race the first, and could take the place of an answer that is shown only once.
// The form is free again after a while, in case the user has stopped the request.
const sending = new Set();
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post" || event.defaultPrevented) return;
  if (sending.has(form)) event.preventDefault();
  sending.add(form);
  setTimeout(() => sending.delete(form), 5000);
});
addEventListener("pageshow", () => sending.clear());

document.addEventListener("click", (event) => {
  // The browser's own Back brings back what was typed, which a link to the same page would not.
  if (event.target.closest("[data-back]") && history.length > 1) {
    event.preventDefault();
    history.back();
  }
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(event.target);
});
document.addEventListener("keydown", (event) => {
  const menu = document.querySelector("details.menu[open]");
  if (event.key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// The current tab may be past the edge of a narrow row, also after a phone is turned.
for (const tab of document.querySelectorAll(".tabs.pages [aria-current]")) {
  const row = tab.parentElement;
  const centreTab = () => row.scrollTo(tab.offsetLeft - (row.clientWidth - tab.clientWidth) / 2, 0);
  new ResizeObserver(centreTab).observe(row);
}
