// The floor's state, asked for again and again, for every page that shows it.
import { get, pause } from "./api.js";

const QUICK = 120, SLOW = 500, PATIENCE = 2000; // ms
const listeners = new Map(); // each with whether it draws people
let latest = null;

export function onPulse(listener, signal, drawsPeople = false) {
  listeners.set(listener, drawsPeople);
  signal?.addEventListener("abort", () => listeners.delete(listener));
  if (latest) listener(latest);
}

export async function startPulse() {
  for (;;) {
    const people = !document.hidden && [...listeners.values()].some(Boolean);
    latest = await get("/api/floor", { people }, () => AbortSignal.timeout(PATIENCE)).catch(unreachable);
    for (const listener of listeners.keys()) queueMicrotask(() => listener(latest));
    await pause(people ? QUICK + 8 * Math.min(latest.stations.length, 25) : SLOW);
  }
}

/** Nothing that was last seen may stay on show as if it were live. */
function unreachable() {
  const since = latest?.state === "unreachable" ? latest.since : Date.now() / 1000;
  const blank = { state: "unreachable", since, why: null, people: [], hands: [], arms: null, count: 0 };
  const stations = (latest?.stations ?? []).map((station) => ({ ...station, ...blank }));
  return { colours: {}, words: {}, ...latest, state: "unreachable", since, runner: null, faults: [], stations };
}
