// @ts-check
// The timeline: for each station its signal, and a lane for each of its workers.
/** @import { Lane, Station } from "./data.js" */
import { data, handling, lanes, starts } from "./data.js";
import { byId, make, page } from "./dom.js";
import { clock, MINUTE, number, share } from "./format.js";
import { hasTerms, searchTerms } from "./search.js";
import { drawCounts, drawLanes, drawSignal, roundIntervals, themeColour, view } from "./strips.js";
import { openTab } from "./tabs.js";

const FIRST_LANES = 8; // of a station; its other people share one
const MORE_LANES = 25;
const PRINTED_LANES = 100;
const MIN_SHARING = 3; // people in a shared lane
const SLIVER = 0.02; // of the view: a visit that is shorter cannot be read in it
const LABEL_WIDTH = 75; // pixels
const PAPER_WIDTH = 580;
const SHORTEST_VIEW_S = 2;

/** @type {{ from: number, to: number, lanes: Lane[] } | null} what a link pointed at */
let marked = null;
/** @type {Map<string, number>} how many lanes each station shows, if more than at first */
const opened = new Map();

const stations = data.stations.map((station) => ({
  ...station,
  lanes: lanes.filter((lane) => lane.source === station.source),
}));

/** The stations that the search finds, each with those of its lanes that it finds. */
export function foundStations() {
  const terms = searchTerms();
  return stations
    .map((one) => ({ ...one, lanes: one.lanes.filter((lane) => hasTerms([lane.source, lane.name], terms)) }))
    .filter((one) => one.lanes.length || hasTerms([one.source], terms));
}

/** @type {(from: number, to: number) => void} */
export function showTime(from, to) {
  const length = Math.max(Math.min(to - from, data.until - data.since), SHORTEST_VIEW_S);
  view.from = Math.max(Math.min(from, data.until - length), data.since);
  view.to = view.from + length;
  drawTimeline();
}

/** @param {Lane} lane */
export const showLane = (lane) => reveal(lane.source, { from: lane.first, to: lane.last, lanes: [lane] }, 0);

/**
 * Shows what a table's link points at, and marks the lanes of whoever it was.
 * @type {(from: number, to: number, who: { source: string, worker: string, person: string }) => void}
 */
export function showMoment(from, to, { source, worker, person }) {
  const there = lanes.filter((lane) => lane.source === source && lane.first <= to && lane.last >= from);
  const own = there.filter((lane) => (worker ? lane.name === worker : lane.person === person));
  reveal(source, { from, to, lanes: own.length ? own : there }, Math.max((to - from) / 10, 5));
}

/** @type {(source: string, what: NonNullable<typeof marked>, margin: number) => void} */
function reveal(source, what, margin) {
  marked = what;
  const found = foundStations().find((station) => station.source === source);
  if (!found || (what.lanes.length && !found.lanes.some((lane) => what.lanes.includes(lane)))) page.search.value = "";
  openTab("timeline");
  showTime(what.from - margin, what.to + margin);
  dispatchEvent(new Event("redraw"));
  const sections = [...document.querySelectorAll(".station")];
  const section = sections[foundStations().findIndex((station) => station.source === source)];
  (section?.querySelector(".marked") ?? section)?.scrollIntoView({ block: "nearest" });
}

/** @type {(kind: string, draw: (canvas: HTMLCanvasElement) => void, ...label: (Node | string)[]) => HTMLElement} */
function laneRow(kind, draw, ...label) {
  const canvas = make("canvas");
  draw(canvas);
  return make("div", { className: `lane ${kind}` }, make("div", {}, ...label), canvas);
}

/**
 * Divides a station's people in the view into those who get a lane each, and those who share one.
 * Marked lanes come first, then badges, and then whoever was there for longest.
 * @param {Station & { lanes: Lane[] }} station
 */
function chooseLanes(station) {
  /** @param {Lane} lane */
  const weight = (lane) => {
    const part = (Math.min(lane.last, view.to) - Math.max(lane.first, view.from)) / (view.to - view.from);
    return Math.max(part, 0) + (lane.worker === null ? 0 : 1) + (marked?.lanes.includes(lane) ? 2 : 0);
  };
  // Someone who is searched for has their lane even if the view is of another time.
  const isSought = searchTerms().length > 0 && station.lanes.length <= FIRST_LANES;
  const shown = station.lanes.filter((lane) => isSought || (lane.last >= view.from && lane.first <= view.to));
  const ranked = shown.toSorted((a, b) => weight(b) - weight(a));
  const readable = ranked.filter((lane) => weight(lane) >= SLIVER).length;
  const room = Math.max(
    Math.min(readable, page.isPrinting ? PRINTED_LANES : FIRST_LANES),
    opened.get(station.source) ?? 0,
  );
  const rest = ranked.length >= room + MIN_SHARING ? ranked.splice(room) : [];
  return { own: ranked.sort((a, b) => a.first - b.first), rest };
}

/** @param {Station & { lanes: Lane[] }} station */
function stationSection(station) {
  const { own, rest } = chooseLanes(station);
  const coverage = make("small", {}, station.coverage === null ? "" : `${share(station.coverage)} covered`);
  const rows = [
    laneRow("signal-lane", (canvas) => drawSignal(canvas, station), make("b", {}, station.source), " ", coverage),
  ];
  for (const lane of own) {
    const mark = marked?.lanes.includes(lane) ? marked : null;
    const button = make("button", { onclick: () => showTime(lane.first, lane.last) }, lane.name);
    rows.push(laneRow(mark ? "person marked" : "person", (canvas) => drawLanes(canvas, [lane], mark), button));
  }
  if (rest.length) {
    const onclick = () => {
      opened.set(station.source, own.length + MORE_LANES);
      drawTimeline();
    };
    const button = make(
      "button",
      { onclick, title: "Show more of them" },
      `${number(rest.length)} ${own.length ? "others" : "people"}…`,
    );
    rows.push(laneRow("person more", (canvas) => drawLanes(canvas, rest, null), button));
  }
  return make("section", { className: "station", ariaLabel: station.source }, ...rows);
}

/** @type {(id: string, title: string, shortest: number, parts: Parameters<typeof drawCounts>[2]) => void} */
function drawCountsRow(id, title, shortest, parts) {
  const canvas = document.getElementById(id);
  if (!(canvas instanceof HTMLCanvasElement)) return;
  const { name, most } = drawCounts(canvas, shortest, parts);
  canvas.previousElementSibling?.replaceChildren(
    make("b", {}, title),
    ` each ${name} `,
    make("small", {}, `up to ${number(most)}`),
  );
}

/** @param {Lane} lane */
const pickTimes = ({ begin, stop }) => starts.subarray(begin, stop).filter((_, n) => data.pick[begin + n]);

function drawAxis() {
  const { seconds, edges } = roundIntervals(view.width / LABEL_WIDTH);
  byId("axis").replaceChildren();
  for (const edge of edges) {
    const [date, time] = clock(edge).split(" ");
    const text = !time || time === "00:00:00" ? date : time.slice(0, seconds < MINUTE ? 8 : 5);
    const at = (edge - view.from) / (view.to - view.from);
    if (at < 0 || at * view.width + text.length * 7 + 5 > view.width) continue;
    byId("axis").appendChild(make("span", {}, text)).style.left = `${100 * at}%`;
  }
}

export function drawTimeline() {
  view.width = page.isPrinting ? PAPER_WIDTH : Math.max(byId("axis").clientWidth, 1);
  const found = foundStations();
  const nothing = make("p", { className: "nothing" }, "No worker or station matches the search.");
  byId("station-lanes").replaceChildren(...(found.length ? found.map(stationSection) : [nothing]));

  const times = found.flatMap((station) => station.lanes).map(pickTimes);
  drawCountsRow("picks", "Picks", 15, [{ name: "picks", colour: themeColour("accent"), times }]);
  const shown = handling.filter(({ source }) => found.some((station) => station.source === source));
  const parts = data.handled.map((part) => ({
    ...part,
    times: shown.filter(({ what }) => what === part.what).map((series) => series.times),
  }));
  drawCountsRow("handled", "Items", 1, parts);
  drawAxis();
  byId("window").textContent = `${clock(view.from)} to ${clock(view.to)}`;
}

const MOVES = { earlier: [-0.5, -0.5], later: [0.5, 0.5], closer: [0.25, -0.25], wider: [-0.5, 0.5] };
for (const [id, [from, to]] of Object.entries(MOVES)) {
  byId(id).onclick = () => showTime(view.from + from * (view.to - view.from), view.to + to * (view.to - view.from));
}
byId("all").onclick = () => {
  marked = null;
  showTime(data.since, data.until);
};
