// One station on the floor.
import { h, link, own, redraw, swatch } from "../lib/dom.js";
import { drawFigure, drawHandsAlone } from "../lib/figure.js";
import { count } from "../lib/format.js";
import { AlertList } from "./alerts.js";
import { cycleBars, cycleGauge, cycleOutcome, itemRows, strain } from "./gauges.js";
import { BLIND, blindNotice, degradedNotice } from "./trouble.js";

const ORIGINS = { simulated: "Simulated", replay: "From a file" };
const OTHERS = 3; // people who are listed

const momentLink = (source, { t, time, person }) => link("review/moment", { source, t, time, person });

export class Tile {
  /** It has `room` for so many alerts, until it is unfolded. */
  constructor(name, room) {
    this.name = name;
    this.alerts = new AlertList(name, room, (alert) => momentLink(name, alert));
    const part = (kind) => h("div", { class: kind });
    this.chips = part("row end");
    this.figure = h("canvas", { role: "img" });
    [this.doing, this.gauge, this.strain, this.others, this.degraded, this.absent, this.items, this.cycles] =
      ["doing", "gauge", "strain", "others", "others", "absent", "items", "cycles"].map(part);
    this.person = h("div", { class: "person" },
      this.figure, h("div", { class: "facts" }, this.doing, this.gauge, this.strain));
    this.element = h("section", { class: "tile card", "aria-label": name },
      h("header", {}, h("h2", {}, name), this.chips),
      this.person, this.absent, this.others, this.degraded, this.items, this.cycles, this.alerts.element);
  }

  /** `place` is the tile's among all of them. */
  show(station, floor, place) {
    const { state, why, since, origin } = station;
    const inWords = (name) => own(floor.words, name) ?? name; // a step with no name of its own has its action's
    const people = station.people.map((one) =>
      ({ ...one, action: inWords(one.action), step: inWords(one.step), colour: own(floor.colours, one.action) ?? "transparent" }));
    const arms = station.arms && { ...station.arms, action: "Hands at work", colour: "var(--accent)" };
    const first = people.find((person) => person.procedure) ?? (station.count ? people[0] : arms ?? people[0]);
    this.element.dataset.state = BLIND[state] ? "blind" : station.unacknowledged ? "alert" : state;
    redraw(this.chips, [state, origin, station.count], () => [
      state === "degraded" && h("span", { class: "chip warn" }, "Degraded"),
      ORIGINS[origin] && h("span", { class: "chip origin" }, ORIGINS[origin]),
      station.count > 1 && !BLIND[state] && h("span", { class: "chip" }, count(station.count, "person", "people")),
    ]);

    this.joints = first?.joints;
    this.hands = first && station.hands.filter(({ person }) => first === arms || person === first.person);
    this.person.classList.toggle("arms", first === arms);
    this.figure.ariaLabel = first === arms ? "The hands in the picture" : "The person's posture";
    this.person.hidden = !first;
    this.absent.hidden = Boolean(first);
    if (first) this.showPerson(first, station.cycles);
    else {
      redraw(this.absent, [state, why, since, station.count], () =>
        (BLIND[state] ? blindNotice(station) : h("b", {}, station.count ? "…" : "Nobody in view")));
    }
    const others = people.filter((person) => person !== first).slice(0, OTHERS);
    redraw(this.others, others.map((one) => [one.person, one.worker, one.action, one.step, one.reba]), () =>
      others.map((one) => h("div", { class: "row" },
        swatch(one.colour), h("b", {}, one.action ?? "…"),
        h("span", { class: "muted" }, [one.worker ?? `person ${one.person}`, one.step].filter(Boolean).join(" · ")),
        one.reba > 0 && h("span", { class: "end muted" }, `REBA ${one.reba}`))));
    redraw(this.degraded, [state, why, since], () => state === "degraded" && degradedNotice(station));
    redraw(this.items, station.items, () => station.items && itemRows(station.items, (item) => momentLink(this.name, item)));
    const [procedure, cycles] = Object.entries(station.cycles).at(-1) ?? [];
    redraw(this.cycles, cycles, () => cycles && [
      h("span", { class: "muted", title: procedure }, "Last cycle ",
        h("b", {}, cycleOutcome(cycles.recent.at(-1)))),
      cycleBars(cycles, (cycle) => momentLink(this.name, cycle)),
    ]);
    this.alerts.show(station, place);
  }

  showPerson(person, cycles) {
    const { action, colour, procedure, step, worker, reba } = person;
    redraw(this.doing, [action, colour, procedure, step, worker], () => [
      h("div", { class: "action", style: { "--action": colour } }, action ?? "…"),
      procedure && h("div", { class: "step" }, h("span", { class: "muted" }, procedure), step && h("b", {}, step)),
      worker && h("div", { class: "worker muted" }, worker),
    ]);
    const usual = own(cycles, procedure)?.usual, elapsed = procedure ? person.cycle_time : null;
    redraw(this.gauge, [elapsed, usual], () => elapsed != null && cycleGauge(elapsed, usual));
    redraw(this.strain, reba, () => reba > 0 && strain(reba));
  }

  /** Apart from `show`, since measuring a canvas between changes to the page is slow. */
  draw() {
    if (this.joints) drawFigure(this.figure, this.joints, this.hands);
    else if (this.hands) drawHandsAlone(this.figure, this.hands);
  }
}
