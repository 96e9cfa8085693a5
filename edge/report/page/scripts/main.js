// @ts-check
// Draws the open tab, or all of them for paper, and says where the search has found something.
import { data } from "./data.js";
import { byId, make, page } from "./dom.js";
import { searchTerms } from "./search.js";
import { Table } from "./tables.js";
import { currentTab, openTab } from "./tabs.js";
import { drawTimeline, foundStations } from "./timeline.js";

const tables = Object.entries(data.tables).flatMap(([name, packed]) => {
  const card = document.getElementById(`${name}-table`);
  return card ? [new Table(name, packed, card)] : [];
});

/** @param {string} tab */
const tablesOf = (tab) => tables.filter((table) => byId(tab).contains(table.card));

/** The tabs in which the search finds something. */
function tabsWithMatches() {
  const tabs = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".tab")]);
  return tabs.filter(({ id }) =>
    id === "timeline" ? foundStations().length : tablesOf(id).some((one) => one.rows.length),
  );
}

function describeSearch() {
  const notice = byId("searched");
  notice.hidden = !searchTerms().length;
  if (notice.hidden) return;
  const links = tabsWithMatches().map((tab) => make("a", { href: `#/${tab.id}` }, tab.dataset.title ?? ""));
  const wanted = `“${page.search.value.trim()}”`;
  const text = links.length
    ? `Only the lanes and rows that match ${wanted}. Totals and charts are for everyone.`
    : `Nothing matches ${wanted}.`;
  notice.replaceChildren(make("span", {}, text), ...links);
}

function redraw() {
  describeSearch();
  for (const table of page.isPrinting ? tables : tablesOf(currentTab())) table.draw();
  if (page.isPrinting || currentTab() === "timeline") drawTimeline();
}

page.search.oninput = () => {
  redraw();
  // The overview has nothing that a search narrows.
  if (currentTab() === "overview" && searchTerms().length) openTab(tabsWithMatches()[0]?.id ?? "overview");
};
document.getElementById("charted")?.addEventListener("change", ({ target }) => {
  byId("output-chart").innerHTML = data.charts[/** @type {HTMLSelectElement} */ (target).selectedIndex];
});
addEventListener("redraw", redraw);
// The page's width changes with the window's, and also when a scroll bar comes or goes.
let drawnWidth = 0;
new ResizeObserver(() => {
  if (page.isPrinting || drawnWidth === byId("bar").clientWidth) return;
  drawnWidth = byId("bar").clientWidth;
  redraw();
  document.body.dataset.ready = "";
}).observe(byId("bar"));
