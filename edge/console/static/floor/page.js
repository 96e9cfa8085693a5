// Floor: every station, live.
import { send } from "../lib/api.js";
import { button, fill, h, icon, redraw } from "../lib/dom.js";
import { count, sentence } from "../lib/format.js";
import { onPulse } from "../lib/pulse.js";
import { ask, loading, notice } from "../lib/states.js";
import { chooseReport } from "./report.js";
import { Tile } from "./tile.js";

export function showFloor(root, _, signal) {
  const summary = h("p", { class: "muted" }), banners = h("div", { class: "stack" });
  const grid = h("div", { class: "tiles" }, loading()), controls = h("div", { class: "row edits" });
  const fullScreen = () =>
    document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen();
  fill(root,
    h("div", { class: "heading" }, h("h1", {}, "Floor"), summary,
      h("div", { class: "row end" }, controls,
        button([icon("report"), "Report"], () => void chooseReport()),
        root.requestFullscreen && button(icon("expand"), fullScreen, { class: "square", "aria-label": "Full screen" }))),
    banners, grid);

  let tiles = [];
  onPulse((floor) => {
    const { stations } = floor;
    redraw(grid, stations.map(({ name }) => name), () => {
      tiles = stations.map(({ name }) => new Tile(name, stations.length > 6 ? 1 : 2));
      grid.dataset.size = stations.length > 6 ? "many" : stations.length > 2 ? "some" : "few";
      return tiles.map((tile) => tile.element);
    });
    stations.forEach((station, index) => tiles[index].show(station, floor));
    redraw(summary, summarise(floor), () => summarise(floor));
    const simulated = stations.length > 0 && stations.every(({ origin }) => origin === "simulated");
    redraw(banners, [floor.state, floor.runner, floor.faults, simulated], () => [
      trouble(floor),
      floor.faults.map((fault) => notice("warn", sentence(fault))),
      simulated && h("div", { class: "edits" }, notice("info", "This work is simulated. Begin with your own:",
        h("a", { class: "button", href: "#/study" }, "Study a video"),
        h("a", { class: "button", href: "#/setup?tab=sources" }, "Add a camera"))),
    ]);
    redraw(controls, floor.runner?.state, () => floor.runner?.state === "running" &&
      button("Stop the pipeline", stop, { class: "quiet" }));
    for (const tile of tiles) tile.draw();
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
  const blind = stations.filter((station) => station.state === "no_signal").length;
  const parts = [count(stations.length, "station"), count(people, "person", "people")];
  const arms = stations.filter((station) => station.arms && !station.count).length;
  return [...parts, arms && `${count(arms, "station")} with only hands in view`, blind && `${blind} with no signal`].filter(Boolean).join(" · ");
}

function trouble({ state, runner }) {
  const banner = (tone, title, text, ...more) =>
    notice(`${tone} banner`, [h("h2", {}, title), h("div", {}, text)], ...more);
  const start = (text) => button(text, () => send("POST", "/api/pipeline/start"), { class: "edits" });
  if (state === "live") return null;
  if (state === "unreachable") {
    return banner("bad", "No connection to the console", "Nothing here is live. This page goes on trying.");
  }
  if (state === "starting" || runner?.state === "running") {
    return banner("warn", "The pipeline is not ready",
      "Nothing is being watched. A start or a restart takes some seconds, and the very first up to a minute.");
  }
  const title = "The pipeline is not running";
  if (runner?.state === "failed") {
    return banner("bad", title, h("pre", {}, runner.log.join("\n")), start("Start it again"));
  }
  if (runner?.state === "ended") return banner("bad", title, "All its sources have ended.", start("Play again"));
  if (runner) return banner("bad", title, "Nothing is being watched.", start("Start it"));
  return banner("bad", title, ["Nothing is being watched. Start it with ", h("code", {}, "edge run"),
    ", or start the console with ", h("code", {}, "--run"), "."]);
}
