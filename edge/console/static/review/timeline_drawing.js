// Draws the timeline: the whole recording, a ruler, each person's actions, the model's scores and the items.
import { begin, inkOn, line, themed } from "../lib/canvas.js";
import { position } from "../lib/format.js";
import { drawItemMark } from "../lib/items.js";
import { indexAt } from "./spans.js";

const OVERVIEW = 18, RULER = 26, LANE = 50, SCORES = 84, ITEMS = 40; // heights in pixels
const HANDLES = 16, TOUCH_HANDLES = 28, HANDLE_WIDTH = 10;
const LANES = OVERVIEW + RULER;
const TICKS = [0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600]; // seconds
const LONGEST_STEP = 1.5; // times the usual gap between scores, past which nobody was in view

/**
 * The top of each part below the lanes, and the whole height. Nobody's scores take no room.
 * Under each lane is a strip of `handles`, so that moving a boundary and marking an action never share a place.
 */
export function layoutOf(lanes, hasItems, hasHandles) {
  const handles = !hasHandles ? 0 : matchMedia("(any-pointer: coarse)").matches ? TOUCH_HANDLES : HANDLES;
  const lane = LANE + handles, items = LANES + lanes * lane, scores = items + (hasItems ? ITEMS : 0);
  return { lane, handles, items, scores, height: scores + (lanes ? SCORES : 0) };
}

/** The number of a lane, or the name of another part. */
export function rowAt(y, layout) {
  if (y < LANES) return y < OVERVIEW ? "overview" : "ruler";
  return y < layout.items ? Math.floor((y - LANES) / layout.lane) : y < layout.scores ? "items" : "scores";
}

export const isOnHandles = (y, layout) => (y - LANES) % layout.lane >= LANE;

export function drawTimeline(timeline) {
  const { editor, start, span, lanes, layout, take } = timeline, { pen, width, height } = begin(timeline.element);
  const view = { ...timeline, pen, width, x: (t) => ((t - start) / span) * width };
  const font = getComputedStyle(timeline.element).fontFamily;
  pen.textBaseline = "middle";
  pen.font = `11px ${font}`;
  drawOverview(view);
  drawRuler(view);
  if (lanes.length) drawScores(view, layout.scores + 4, SCORES - 4);
  if (take.items) drawItemRow(view, layout.items + 3, ITEMS - 6);
  pen.font = `600 13px ${font}`;
  lanes.forEach((person, row) => {
    const lane = (person === editor.person && timeline.preview) || editor.labels.lane(person.name), top = LANES + row * layout.lane;
    drawLane(view, person, lane, top);
    if (layout.handles) drawHandles(view, lane, top + LANE - 2, layout.handles - 2);
  });

  const marker = (t, colour) => {
    const x = view.x(t);
    line(pen, [x, OVERVIEW + 8], [x, height], themed("surface"), 4);
    line(pen, [x, OVERVIEW + 8], [x, height], colour, 2);
    pen.fillStyle = colour;
    pen.fill(new Path2D(`M${x - 6} ${OVERVIEW + 3}h12l-6 9z`));
  };
  marker(editor.player.t, themed("text"));
  if (editor.moment !== null) marker(editor.moment, themed("bad"));
  if (take.items) drawItems(view, layout.items + ITEMS / 2); // over the playhead, which goes to them
}

function drawOverview({ pen, width, take, editor, start, span }) {
  const scale = width / Math.max(take.end - take.start, span), x = (t) => (t - take.start) * scale;
  pen.fillStyle = themed("sunken");
  pen.fillRect(0, 3, width, OVERVIEW - 8);
  for (const checked of [false, true]) {
    pen.fillStyle = themed(checked ? "good" : "line-strong");
    const stretches = checked
      ? [...editor.labels.lanes.values()].flat().filter((one) => one[3])
      : take.people.map((person) => [person.start, person.end]);
    for (const [from, to] of stretches) pen.fillRect(x(from), 6, Math.max((to - from) * scale, 1), OVERVIEW - 14);
  }
  for (const { t, change } of take.items ?? []) {
    pen.fillStyle = themed(change);
    pen.fillRect(x(t) - 1, 3, 2, OVERVIEW - 8);
  }
  pen.strokeStyle = themed("accent");
  pen.lineWidth = 2;
  pen.strokeRect(x(start) + 1, 2, Math.max(span * scale - 2, 3), OVERVIEW - 6);
}

function drawRuler({ pen, width, take, start, span, x }) {
  const tick = TICKS.find((seconds) => (seconds / span) * width > 70) ?? span / 4;
  pen.fillStyle = themed("muted");
  for (let at = Math.floor((start - take.start) / tick) * tick; at < start - take.start + span; at += tick) {
    const left = Math.round(x(take.start + at)) + 0.5;
    line(pen, [left, LANES - 14], [left, LANES], themed("line-strong"));
    if (left < width - 44) pen.fillText(position(at, tick < 1 ? 1 : 0), left + 4, LANES - 9);
  }
}

function drawLane({ pen, width, editor, preview, start, span, x, lanes }, person, lane, top) {
  const chosen = person === editor.person;
  const [y, tall] = [top + 3, LANE - 6], outline = ([from, to]) => {
    pen.strokeStyle = themed("text");
    pen.lineWidth = 2;
    pen.strokeRect(x(from), y - 1, x(to) - x(from), tall + 2);
  };
  pen.fillStyle = themed("sunken");
  pen.fillRect(0, y, width, tall);
  for (let index = Math.max(indexAt(lane, start), 0); lane[index]?.[0] < start + span; index++) {
    const [from, to, action, checked] = lane[index], colour = editor.colour(action);
    const left = Math.max(x(from), 0), wide = Math.min(x(to), width) - left - (x(to) - x(from) > 4 ? 1.5 : 0);
    if (wide <= 0) continue;
    pen.fillStyle = colour;
    pen.fillRect(left, y + tall - 4, wide, 4);
    pen.globalAlpha = checked ? 1 : 0.28;
    pen.fillRect(left, y, wide, tall);
    pen.globalAlpha = 1;
    if (wide < 26) continue;
    pen.save();
    pen.beginPath();
    pen.rect(left, y, wide - 3, tall);
    pen.clip();
    pen.fillStyle = checked ? inkOn(colour) : themed("text");
    pen.fillText(checked ? `✓ ${action}` : action, left + 6, y + tall / 2 + (lanes.length > 1 ? 5 : -1));
    pen.restore();
  }
  if (lanes.length > 1) tag(pen, `person ${person.name}`, Math.max(x(person.start), 0), y, chosen);
  if (!chosen || preview || editor.isAnswering) return;
  const range = editor.range ?? (editor.from !== null && [editor.from, editor.player.t]);
  if (range) {
    pen.fillStyle = `${themed("accent")}66`;
    pen.fillRect(x(range[0]), y, x(range[1]) - x(range[0]), tall);
  }
  if (range || editor.span) outline(range || editor.span);
}

/** One that would overlap the one before is left out. */
function drawHandles({ pen, start, span, x }, lane, top, tall) {
  const shown = lane.slice(Math.max(indexAt(lane, start), 0), indexAt(lane, start + span) + 1), half = HANDLE_WIDTH / 2;
  let last = -Infinity;
  pen.fillStyle = themed("muted");
  for (const at of shown.flatMap(([from, to]) => [x(from), x(to)])) {
    if (at - last < HANDLE_WIDTH) continue;
    pen.fill(new Path2D(`M${at} ${top}l${half} ${half}v${tall - half - 2}q0 2 -2 2h${4 - HANDLE_WIDTH}q-2 0 -2 -2v${2 + half - tall}z`));
    last = at;
  }
}

function drawItemRow({ pen, width }, top, tall) {
  pen.fillStyle = themed("sunken");
  pen.fillRect(0, top, width, tall);
  tag(pen, "Items", 0, top, false);
}

/** What was taken stands a little above what was put down, so that two at one moment both show. */
function drawItems({ pen, take: { items }, start, span, x }, middle) {
  const [first, last] = [start - 0.001, start + span].map((t) => indexAt(items, t, (item) => item.t) + 1);
  for (const { t, change } of items.slice(first, last)) {
    drawItemMark(pen, change, [x(t), middle + (change === "taken" ? -6 : 6)], themed(change), themed("sunken"));
  }
}

function drawScores({ pen, width, scores: { t, chances }, take, editor, x }, top, tall) {
  pen.fillStyle = themed("sunken");
  pen.fillRect(0, top, width, tall);
  const usual = Math.min(...t.slice(1, 20).map((time, index) => time - t[index]), 60);
  const columns = t.map((time, index) => {
    const next = t[index + 1] - time <= LONGEST_STEP * usual ? t[index + 1] : time + usual;
    return { left: Math.round(x(time)), right: Math.round(x(next)), own: chances[index], level: top + tall };
  }).filter(({ left, right }) => right > Math.max(left, 0) && left < width);
  take.actions.forEach((action, index) => {
    pen.fillStyle = editor.colour(action);
    for (const column of columns) {
      const high = Math.min((column.own[index] / 100) * tall, column.level - top);
      if (high > 0) pen.fillRect(column.left, (column.level -= high), column.right - column.left, high);
    }
  });
  tag(pen, "The model's scores", 0, top, false);
}

function tag(pen, text, x, y, strong) {
  pen.save();
  pen.font = pen.font.replace(/^.*?px/, "10px");
  pen.fillStyle = themed(strong ? "text" : "surface");
  pen.fillRect(x, y, pen.measureText(text).width + 10, 15);
  pen.fillStyle = themed(strong ? "surface" : "muted");
  pen.fillText(text, x + 5, y + 8);
  pen.restore();
}
