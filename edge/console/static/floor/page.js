// Floor: every station, live.
import { send } from "../lib/api.js";
import { button, fill, h, icon, redraw } from "../lib/dom.js";
import { clock, count, sentence } from "../lib/format.js";
import { onPulse } from "../lib/pulse.js";
import { ask, loading, notice } from "../lib/states.js";
import { chooseReport } from "./report.js";
import { Tile } from "./tile.js";
import { countTrouble, troubleButtons, troubleFirst } from "./trouble.js";

export function showFloor(root, _, signal) {
  const summary = h("p", { class: "muted" }), attention = h("div", { class: "row attention" });
  const banners = h("div", { class: "stack" });
  const grid = h("div", { class: "tiles" }, loading()), controls = h("div", { class: "row edits" });
  const fullScreen = () =>
    document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen();
  fill(root,
    h("div", { class: "heading" }, h("h1", {}, "Floor"), summary, attention,
      h("div", { class: "row end" }, controls,
        button([icon("report"), "Report"], () => void chooseReport()),
        root.requestFullscreen && button(icon("expand"), fullScreen, { class: "square", "aria-label": "Full screen" }))),
    banners, grid);

  let tiles = new Map(); // by the station's name
  onPulse((floor) => {
    const stations = troubleFirst(floor.stations), names = stations.map(({ name }) => name);
    if (names.length !== tiles.size || !names.every((name) => tiles.has(name))) {
      tiles = new Map(names.map((name) => [name, new Tile(name, names.length > 6 ? 1 : 2)]));
      grid.dataset.size = names.length > 6 ? "many" : names.length > 2 ? "some" : "few";
    }
    redraw(grid, names, () => names.map((name) => tiles.get(name).element));
    stations.forEach((station, place) => tiles.get(station.name).show(station, floor, place));
    const counts = countTrouble(stations);
    redraw(attention, counts, () => troubleButtons(counts, (name) => tiles.get(name).element.scrollIntoView()));
    redraw(summary, summarise(floor), () => summarise(floor));
    const simulated = stations.length > 0 && stations.every(({ origin }) => origin === "simulated");
    redraw(banners, [floor.state, floor.since, floor.runner, floor.faults, simulated], () => [
      pipelineBanner(floor),
      floor.faults.map((fault) => notice("warn", sentence(fault))),
      simulated && h("div", { class: "edits" }, notice("info", "This work is simulated. Begin with your own:",
        h("a", { class: "button", href: "#/study" }, "Study a video"),
        h("a", { class: "button", href: "#/setup?tab=sources" }, "Add a camera"))),
    ]);
    redraw(controls, floor.runner?.state, () => floor.runner?.state === "running" &&
      button("Stop the pipeline", stop, { class: "quiet" }));
    for (const tile of tiles.values()) tile.draw();
  }, signal, true);
}

async function stop() {
  if (await ask("Stop the pipeline?", "No station is watched until it is started again.", "Stop", "danger")) {
    await send("POST", "/api/pipeline/stop");
  }
}

function summarise({ state, stations }) {
  if (state !== "live") return count(stations.length, "station");
  const people = stations.reduce((sum, station) => sum + station.count, 0);
  const parts = [count(stations.length, "station"), count(people, "person", "people")];
  const arms = stations.filter((station) => station.arms && !station.count).length;
  return [...parts, arms && `${count(arms, "station")} with only hands in view`].filter(Boolean).join(" · ");
}

function pipelineBanner({ state, since, runner }) {
  const banner = (tone, title, text, ...more) =>
    notice(`${tone} banner`, [h("h2", {}, title), h("div", {}, text)], ...more);
  const start = (text) => button(text, () => send("POST", "/api/pipeline/start"), { class: "edits" });
  if (state === "live") return null;
  if (state === "unreachable") {
    return banner("bad", "No connection to the console", `Nothing here has been live since ${clock(since)}. This page goes on trying.`);
  }
  const unwatched = since ? `Nothing has been watched since ${clock(since)}.` : "Nothing is being watched.";
  if (state === "starting" || runner?.state === "running") {
    return banner("warn", "The pipeline is not ready",
      `${unwatched} A start or a restart takes some seconds, and the very first up to a minute.`);
  }
  const title = "The pipeline is not running";
  if (runner?.state === "failed") {
    return banner("bad", title, [h("p", {}, unwatched), h("pre", {}, runner.log.join("\n"))], start("Start it again"));
  }
  if (runner?.state === "ended") return banner("bad", title, "All its sources have ended.", start("Play again"));
  if (runner) return banner("bad", title, unwatched, start("Start it"));
  return banner("bad", title, [unwatched, " Start it with ", h("code", {}, "edge run"),
    ", or start the console with ", h("code", {}, "--run"), "."]);
}
