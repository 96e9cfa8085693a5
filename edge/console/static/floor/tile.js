// One station on the floor.
import { send } from "../lib/api.js";
import { button, h, icon, link, own, redraw, swatch } from "../lib/dom.js";
import { drawFigure, drawHandsAlone } from "../lib/figure.js";
import { clock, count, sentence } from "../lib/format.js";
import { cycleBars, cycleGauge, cycleOutcome, itemRows, strain } from "./gauges.js";

const BLIND = { no_signal: "No signal", offline: "Not watched", unreachable: "No connection" };
const ORIGINS = { simulated: "Simulated", replay: "From a file" };
const OTHERS = 3; // people who are listed

const momentLink = (source, { t, time, person }) => link("review/moment", { source, t, time, person });

export class Tile {
  /** It has `room` for so many alerts, until it is unfolded. */
  constructor(name, room) {
    Object.assign(this, { name, room, unfolded: false });
    const part = (kind) => h("div", { class: kind });
    this.chips = part("row end");
    this.figure = h("canvas", { role: "img" });
    [this.doing, this.gauge, this.strain, this.others, this.absent, this.items, this.cycles, this.alerts] =
      ["doing", "gauge", "strain", "others", "absent", "items", "cycles", "alerts"].map(part);
    this.person = h("div", { class: "person" },
      this.figure, h("div", { class: "facts" }, this.doing, this.gauge, this.strain));
    this.element = h("section", { class: "tile card", "aria-label": name },
      h("header", {}, h("h2", { title: name }, name), this.chips),
      this.person, this.absent, this.others, this.items, this.cycles, this.alerts);
  }

  show(station, floor) {
    const { state, why, people, origin } = station;
    const arms = station.arms && { ...station.arms, action: "Hands at work" };
    const first = people.find((person) => person.procedure) ?? (station.count ? people[0] : arms ?? people[0]);
    const colour = (person) => own(floor.colours, person.action) ?? "transparent";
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
    if (first) this.showPerson(first, first === arms ? "var(--accent)" : colour(first), station.cycles);
    else {
      redraw(this.absent, [state, why, station.count], () => (BLIND[state]
        ? [icon("blind"), h("b", {}, BLIND[state]), why && h("p", {}, sentence(why))]
        : h("b", {}, station.count ? "…" : "Nobody in view")));
    }
    const others = people.filter((person) => person !== first).slice(0, OTHERS);
    const degraded = state === "degraded" && why;
    redraw(this.others, [others.map((one) => [one.person, one.action, one.step, one.reba]), degraded], () => [
      others.map((one) => h("div", { class: "row" },
        swatch(colour(one)), h("b", {}, one.action ?? "…"),
        h("span", { class: "muted" }, [one.worker ?? `person ${one.person}`, one.step].filter(Boolean).join(" · ")),
        one.reba > 0 && h("span", { class: "end muted" }, `REBA ${one.reba}`))),
      degraded && h("p", { class: "why" }, sentence(why)),
    ]);
    redraw(this.items, station.items, () => station.items && itemRows(station.items, (item) => momentLink(this.name, item)));
    const [procedure, cycles] = Object.entries(station.cycles).at(-1) ?? [];
    redraw(this.cycles, cycles, () => cycles && [
      h("span", { class: "muted", title: procedure }, "Last cycle ",
        h("b", {}, cycleOutcome(cycles.recent.at(-1)))),
      cycleBars(cycles, (cycle) => momentLink(this.name, cycle)),
    ]);
    this.unfolded &&= station.alert_count > this.room;
    redraw(this.alerts, [station.alerts, station.alert_count, station.unacknowledged, this.unfolded], () => this.alertRows(station));
  }

  showPerson(person, colour, cycles) {
    const { action, procedure, step, worker, reba } = person;
    redraw(this.doing, [action, colour, procedure, step, worker], () => [
      h("div", { class: "action", style: { "--action": colour }, title: action }, action ?? "…"),
      (procedure || worker) && h("div", { class: "step" },
        h("span", { class: "muted" }, [worker, procedure].filter(Boolean).join(" · ")), step && h("b", {}, step)),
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

  alertRows({ alerts, alert_count: total, unacknowledged }) {
    const acknowledge = (first, last) => send("POST", "/api/acknowledge", { source: this.name, first, last });
    const listed = this.unfolded ? alerts : alerts.slice(0, this.room), more = total - listed.length;
    const fold = (text, label) => button(text, () => void (this.unfolded = !this.unfolded), { "aria-label": label });
    return [
      listed.map((alert) =>
        h("div", { class: `alert ${alert.acknowledged ? "acknowledged" : alert.open ? "open" : "over"}` },
          icon(alert.acknowledged ? "check" : "alert"),
          h("a", { href: momentLink(this.name, alert), title: `${alert.text}. Open this moment` },
            h("b", {}, alert.text),
            h("small", {}, clock(alert.time), alert.acknowledged ? " · acknowledged" : alert.open ? "" : " · over", ` · ${alert.rule}`)),
          !this.unfolded && more > 0 && alert === listed.at(-1) && fold(`+${more}`, `Show ${more} more`),
          !alert.acknowledged && button("Acknowledge", () => acknowledge(alert.seq, alert.seq), { class: "edits" }))),
      this.unfolded && h("div", { class: "alert more" },
        h("a", { href: link("review", { tab: "alerts", source: this.name }) }, more > 0 ? `${more} more` : "All alerts"),
        unacknowledged > 0 &&
          button("Acknowledge all", () => acknowledge(0, Math.max(...alerts.map(({ seq }) => seq))), { class: "edits" }),
        fold(icon("up"), "Show fewer")),
    ];
  }
}
