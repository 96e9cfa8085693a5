// @ts-check
// Strips: canvases with time across. They hold no text, which paper would stretch.
/** @import { Lane, Station } from "./data.js" */
import { Cells, data, ends, starts } from "./data.js";
import { page } from "./dom.js";
import { clock, duration, HOUR, MINUTE, number, utcOffset } from "./format.js";

const DAY = 24 * HOUR;
/** @type {[number, string][]} */
// biome-ignore format: a table
const STEPS = [
  [1, "second"], [5, "5 seconds"], [15, "15 seconds"], [MINUTE, "minute"], [5 * MINUTE, "5 minutes"],
  [15 * MINUTE, "15 minutes"], [HOUR, "hour"], [3 * HOUR, "3 hours"], [6 * HOUR, "6 hours"], [12 * HOUR, "12 hours"],
  [DAY, "day"], [2 * DAY, "2 days"], [7 * DAY, "7 days"], [14 * DAY, "14 days"], [30 * DAY, "30 days"],
  [365 * DAY, "365 days"], [3650 * DAY, "10 years"],
];
const MAX_TOLD = 5; // things in one tip
const HATCH = 8; // pixels from one stripe to the next

/** The time that the timeline shows, and its width in pixels. */
export const view = { from: data.since, to: Math.max(data.until, data.since + 1), width: 1 };

/** @type {WeakMap<EventTarget, (unix: number, slack: number) => string>} each strip's tip, give or take some seconds */
export const tips = new WeakMap();

/**
 * At most `most` round intervals of the local clock, which cover the view.
 * @param {number} most
 */
export function roundIntervals(most, shortest = 1) {
  const needed = Math.max((view.to - view.from) / most, shortest);
  const [seconds, name] = STEPS.find(([length]) => length >= needed) ?? STEPS[STEPS.length - 1];
  const shift = utcOffset(view.from);
  /** @type {number[]} */
  const edges = [];
  for (let n = Math.floor((view.from + shift) / seconds); !(edges[edges.length - 1] > view.to); n++) {
    const edge = n * seconds - shift;
    edges.push(seconds > HOUR ? edge + shift - utcOffset(edge) : edge); // a day may have 23 hours
  }
  return { seconds, name, edges };
}

/** @typedef {{ start: number, end: number, text: string }} Period */

/**
 * A table's rows as periods, by their source.
 * @param {string} name
 * @param {(cells: Cells, row: number) => [number | null, number | null, string]} read gives a row's start, end and words
 */
function periodsOf(name, read) {
  const table = data.tables[name] ?? { rows: 0, columns: [] };
  const cells = new Cells(table);
  /** @type {Map<string, Period[]>} */
  const periods = new Map(data.stations.map(({ source }) => [source, []]));
  for (let row = 0; row < table.rows; row++) {
    const [start, end, text] = read(cells, row);
    periods.get(cells.text("source", row))?.push({ start: start ?? data.since, end: end ?? Infinity, text });
  }
  return periods;
}

/** @type {(name: string, what: string) => Map<string, Period[]>} */
const troubles = (name, what) =>
  periodsOf(name, ({ value, text }, row) => [value("began", row), value("ended", row), `${what}: ${text("why", row)}`]);
const gaps = troubles("gaps", "No signal");
const degraded = troubles("degraded", "Degraded");
const alerts = periodsOf("alerts", ({ value, text }, row) => {
  const [raised, seconds] = [value("raised", row), value("seconds", row)];
  return [raised, seconds === null ? null : (raised ?? 0) + seconds, `${text("rule", row)}: ${text("text", row)}`];
});

/** @type {(periods: Period[] | undefined, from: number, to: number) => Period[]} */
const during = (periods, from, to) => (periods ?? []).filter(({ start, end }) => end >= from && start <= to);

/** @type {(kinds: Map<string, Period[]>[], source: string, unix: number, slack: number) => string[]} */
function tellOfPeriods(kinds, source, unix, slack) {
  const near = kinds.flatMap((kind) => during(kind.get(source), unix - slack, unix + slack));
  return near.slice(0, MAX_TOLD).map(({ start, end, text }) => {
    const since = clock(start, source);
    return `${text}\n${end === Infinity ? `since ${since}` : `${since}, ${duration(end - start)}`}`;
  });
}

/** @param {string} name one of the theme's */
export const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** A canvas, cleared and sized for the view. */
class Strip {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} height
   * @param {(unix: number, slack: number) => string} tell
   */
  constructor(canvas, height, tell) {
    const scale = page.isPrinting ? 2 : devicePixelRatio;
    canvas.width = view.width * scale;
    canvas.height = height * scale;
    canvas.style.height = `${height}px`;
    tips.set(canvas, tell);
    this.height = height;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
    this.pen.scale(scale, scale);
  }

  /** @param {number} unix */
  x(unix) {
    return Math.min(Math.max((unix - view.from) / (view.to - view.from), 0), 1) * view.width;
  }

  /**
   * Fills the periods that are in view. Each is at least a pixel wide, so that no zoom hides it.
   * @param {string | CanvasPattern} paint
   * @param {Period[] | undefined} periods
   */
  fill(paint, periods, top = 0, height = this.height) {
    this.pen.fillStyle = paint;
    for (const { start, end } of during(periods, view.from, view.to)) {
      this.pen.fillRect(this.x(start), top, Math.max(this.x(end) - this.x(start), 1), height);
    }
  }

  /**
   * Draws a source's gaps in the red stripes of the console's "No signal".
   * @param {string} source
   */
  fillGaps(source, height = this.height) {
    if (!gaps.get(source)?.length) return;
    const tile = new OffscreenCanvas(HATCH, HATCH);
    const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
    pen.fillStyle = themeColour("bad-soft");
    pen.fillRect(0, 0, HATCH, HATCH);
    pen.strokeStyle = themeColour("bad-fill");
    pen.lineWidth = 2;
    pen.stroke(new Path2D(`M-1 1L1-1M-1 ${HATCH + 1}L${HATCH + 1}-1M${HATCH - 1} ${HATCH + 1}l2-2`));
    this.fill(/** @type {CanvasPattern} */ (this.pen.createPattern(tile, "repeat")), gaps.get(source), 0, height);
  }
}

/**
 * Draws a station's signal, and its alerts under that.
 * @param {HTMLCanvasElement} canvas
 * @param {Station} station
 */
export function drawSignal(canvas, { source, since, until }) {
  const strip = new Strip(canvas, alerts.get(source)?.length ? 19 : 10, (unix, slack) => {
    const otherwise = since <= unix && unix <= until ? "Signal" : "Not watched";
    return (
      tellOfPeriods([gaps, degraded, alerts], source, unix, slack).join("\n") || `${otherwise}\n${clock(unix, source)}`
    );
  });
  strip.fill(themeColour("good"), [{ start: since, end: until, text: "" }], 3, 4);
  strip.fill(themeColour("warn-fill"), degraded.get(source), 0, 10);
  strip.fillGaps(source, 10);
  strip.fill(themeColour("zone"), alerts.get(source), 12, 7);
}

/** @type {(lanes: Lane[], from: number, to: number, visit: (span: number) => void) => void} */
function eachSpan(lanes, from, to, visit) {
  for (const { begin, stop } of lanes) {
    for (let span = begin; span < stop && starts[span] <= to; span++) if (ends[span] >= from) visit(span);
  }
}

/** @type {(lanes: Lane[], unix: number, slack: number) => string} */
function tellOfLanes(lanes, unix, slack) {
  const { source } = lanes[0];
  /** @type {number[]} */
  const near = [];
  eachSpan(lanes, unix - slack, unix + slack, (span) => near.push(span));
  const at = near.filter((span) => starts[span] <= unix && unix < ends[span]);
  const told = (at.length ? at.slice(0, MAX_TOLD) : near.slice(0, 1)).map((span) => {
    const zone = data.zones[data.zone[span]];
    const when = `${clock(starts[span], source)}, ${duration(ends[span] - starts[span])}`;
    return `${data.actions[data.action[span]].name}${zone === null ? "" : ` in ${zone}`}\n${when}`;
  });
  told.push(...tellOfPeriods([gaps, degraded], source, unix, at.length ? 0 : slack));
  return told.join("\n") || `Not in view\n${clock(unix, source)}`;
}

/**
 * Draws the actions of some lanes of one station, and the time in which it could not see them.
 * Each pixel has its actions stacked by their share of it, so that no zoom hides a short one.
 * @param {HTMLCanvasElement} canvas
 * @param {Lane[]} lanes
 * @param {{ from: number, to: number } | null} marked
 */
export function drawLanes(canvas, lanes, marked) {
  const strip = new Strip(canvas, 24, (unix, slack) => tellOfLanes(lanes, unix, slack));
  const { pen, height } = strip;
  const shares = data.actions.map(() => new Float64Array(view.width));
  const seen = new Float64Array(view.width);
  eachSpan(lanes, view.from, view.to, (span) => {
    const [left, right] = [strip.x(starts[span]), strip.x(ends[span])];
    for (let pixel = Math.floor(left); pixel < right; pixel++) {
      const part = Math.min(right, pixel + 1) - Math.max(left, pixel);
      shares[data.action[span]][pixel] += part;
      seen[pixel] += part;
    }
  });
  const tops = new Float64Array(view.width);
  for (const action of data.order) {
    pen.fillStyle = data.actions[action].colour;
    shares[action].forEach((part, pixel) => {
      if (!part) return;
      pen.fillRect(pixel, tops[pixel], 1, (part / seen[pixel]) * height);
      tops[pixel] += (part / seen[pixel]) * height;
    });
  }
  strip.fill(themeColour("warn-fill"), degraded.get(lanes[0].source), height - 4, 4);
  strip.fillGaps(lanes[0].source);
  if (marked) {
    pen.strokeStyle = themeColour("text");
    pen.lineWidth = 2;
    pen.strokeRect(strip.x(marked.from), 1, Math.max(strip.x(marked.to) - strip.x(marked.from), 1), height - 2);
  }
}

/**
 * Draws counts in intervals of at least `shortest` seconds. Returns their name, and the greatest count.
 * @param {HTMLCanvasElement} canvas
 * @param {number} shortest
 * @param {{ name: string, colour: string, times: Iterable<number>[] }[]} parts stacked from the bottom up
 */
export function drawCounts(canvas, shortest, parts) {
  const { name, edges } = roundIntervals(Math.min(view.width / 4, 300), shortest);
  /** @param {number} unix */
  const barOf = (unix) => {
    const guess = Math.min(Math.floor((unix - edges[0]) / (edges[1] - edges[0])), edges.length - 2);
    return guess + Number(unix >= edges[guess + 1]) - Number(unix < edges[guess]);
  };
  const counts = edges.map(() => parts.map(() => 0));
  parts.forEach(({ times }, part) => {
    for (const some of times) {
      for (const unix of some) if (unix >= edges[0] && unix < edges[edges.length - 1]) counts[barOf(unix)][part]++;
    }
  });
  const strip = new Strip(canvas, 44, (unix) => {
    const told = counts[barOf(unix)].map((count, part) => `${number(count)} ${parts[part].name}`);
    return `${told.join(", ")} in the ${name}\nfrom ${clock(edges[barOf(unix)])}`;
  });
  const most = Math.max(...counts.map((own) => own.reduce((sum, count) => sum + count)), 1);
  counts.slice(0, -1).forEach((own, n) => {
    let top = strip.height;
    own.forEach((count, part) => {
      const [left, height] = [strip.x(edges[n]), (count / most) * strip.height];
      top -= height;
      strip.pen.fillStyle = parts[part].colour;
      strip.pen.fillRect(left, top, Math.max(strip.x(edges[n + 1]) - left - 1, 1), height);
    });
  });
  return { name, most };
}
