// Review's first page: the recordings, the queue of moments, and what has happened.
import { fill, h, link, segmented } from "../lib/dom.js";
import { failure, loading } from "../lib/states.js";
import { showHistory } from "./history.js";
import { showQueue } from "./queue.js";
import { showRecordings } from "./recordings.js";

const TABS = [["recordings", "Recordings"], ["alerts", "Alerts"], ["cycles", "Cycles"], ["items", "Items"], ["events", "Events"]];

export function showReview(root, query, signal) {
  const tab = TABS.some(([name]) => name === query.tab) ? query.tab : "recordings";
  const main = h("div", { class: "stack" }), aside = h("aside", { class: "stack" });
  fill(root,
    h("div", { class: "heading" }, h("h1", {}, "Review"),
      segmented("What to list", TABS, tab, (tab) => (location.hash = link("review", { tab, source: query.source })))),
    h("div", { class: "columns" }, main, aside));

  async function load(element, show) {
    fill(element, h("div", { class: "card" }, loading()));
    await show(element, { ...query, tab, changed: () => load(aside, showQueue) }, signal).catch((error) => {
      if (!signal.aborted) fill(element, h("div", { class: "card" }, failure(error, () => void load(element, show))));
    });
  }
  load(main, tab === "recordings" ? showRecordings : showHistory);
  load(aside, showQueue);
}
