"use strict";

const offline = document.getElementById("offline");
const momentFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

function showTimes() {
  for (const element of document.querySelectorAll("time[datetime]:not([title])")) {
    const moment = new Date(element.dateTime);
    element.textContent = momentFormat.format(moment);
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
document.addEventListener("htmx:beforeRequest", (event) => {
  if (event.target.matches("[data-poll]") && document.hidden) event.preventDefault();
});
document.addEventListener("htmx:afterOnLoad", (event) => { offline.hidden = event.detail.xhr.status < 400; });
document.addEventListener("htmx:sendError", () => { offline.hidden = false; });

function follow(run) {
  const log = document.getElementById("log");
  const source = new EventSource(run.dataset.live);
  source.onopen = () => { offline.hidden = true; };
  source.onerror = () => {
    offline.hidden = false;
    // The browser retries a broken connection by itself, but gives up on an error status.
    if (source.readyState === EventSource.CLOSED) setTimeout(() => follow(run), 3000);
  };
  const on = (name, handle) => source.addEventListener(name, (event) => {
    run.dataset.live = run.dataset.live.replace(/\d+$/, event.lastEventId);
    handle(event.data);
  });
  on("log", (text) => {
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 24;
    log.append(text);
    if (atEnd) log.scrollTop = log.scrollHeight;
  });
  on("panel", (html) => {
    Idiomorph.morph(run, html, { morphStyle: "innerHTML" });
    showTimes();
  });
  on("done", (status) => {
    source.close();
    document.getElementById("announcer").textContent = `The run has ended: ${status}.`;
  });
}
document.querySelectorAll("[data-live]").forEach(follow);
