// @ts-check
// Which stations need attention, in what order, and what a supervisor is told about them.
import { button, h, icon } from "../lib/dom.js";
import { clock, sentence } from "../lib/format.js";

/**
 * @typedef {object} Station
 * @property {string} name
 * @property {string} state
 * @property {string | null} why
 * @property {string | null} origin
 * @property {number | null} since
 * @property {string[]} blind_sensors
 * @property {{ open: boolean, acknowledged: boolean }[]} alerts
 */

/** @type {Record<string, string | undefined>} */
export const BLIND = { no_signal: "No signal", offline: "Not watched", unreachable: "No connection" };

/** @param {Station} station */
const hasNoSignal = (station) => station.state === "no_signal";
/** @param {Station} station */
const hasAlerts = (station) => station.alerts.length > 0;
/** @param {Station} station */
const isDegraded = (station) => station.state === "degraded";
/** @param {Station} station */
const hasNewAlert = (station) => station.alerts.some((alert) => alert.open && !alert.acknowledged);

const URGENCY = [hasNewAlert, hasNoSignal, hasAlerts, isDegraded, () => true];

/**
 * Puts the most urgent first. Equals keep the config's order.
 * @param {Station[]} stations
 */
export function troubleFirst(stations) {
  const rank = (/** @type {Station} */ station) => URGENCY.findIndex((applies) => applies(station));
  return [...stations].sort((one, other) => rank(one) - rank(other));
}

/**
 * Counts the stations with each kind of trouble, and names the first of them.
 * @param {Station[]} stations
 */
export function countTrouble(stations) {
  const kinds = [
    { found: stations.filter(hasAlerts), text: "with alerts", tone: "bad" },
    { found: stations.filter(hasNoSignal), text: "with no signal", tone: "bad" },
    { found: stations.filter(isDegraded), text: "degraded", tone: "warn" },
  ];
  return kinds
    .filter(({ found }) => found.length)
    .map(({ found, text, tone }) => ({ text: `${found.length} ${text}`, tone, first: found[0].name }));
}

/**
 * @param {ReturnType<typeof countTrouble>} counts
 * @param {(station: string) => void} goTo
 */
export const troubleButtons = (counts, goTo) =>
  counts.map(({ text, tone, first }) => button(text, () => goTo(first), { class: `chip dot ${tone}` }));

/** @param {Station} station */
export function blindNotice(station) {
  const advice =
    station.origin === "replay"
      ? "Its file is not playing."
      : "Work here is not being seen. Check that the camera or tracker is on and connected.";
  return [
    icon("blind"),
    h("b", {}, BLIND[station.state]),
    station.since && h("p", { class: "since" }, `since ${clock(station.since)}`),
    hasNoSignal(station) && h("p", {}, advice),
    details(station),
  ];
}

/** @param {Station} station */
export function degradedNotice(station) {
  const blind = station.blind_sensors.join(", ");
  const cause = blind ? `no signal from ${blind}` : station.why;
  const since = station.since ? ` since ${clock(station.since)}` : "";
  return [h("p", { class: "why" }, sentence(`Degraded${since}: ${cause}`)), blind && details(station)];
}

/**
 * The pipeline's reason for a lost signal is for whoever installed it, so it is folded away.
 * @param {Station} station
 */
const details = ({ why }) =>
  why && h("details", {}, h("summary", {}, "Details for the installer"), h("p", {}, sentence(why)));
