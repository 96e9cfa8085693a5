// The geometry of zones and bins, and how they and the people look on the board.
import { svg } from "../lib/dom.js";
import { BONES, HAND_BONES, HEAD, middleOf, WRISTS } from "../lib/figure.js";
import { ITEM_MARKS } from "../lib/items.js";

const around = ([[left, near], [right, far]]) => [[left, near], [right, near], [right, far], [left, far]];

/** Its own points, as the config has them. */
export const pointsOf = (entry) => entry.polygon ?? entry.rectangle ?? entry.box ?? entry.picture;

export const cornersOf = (entry) => entry.polygon ?? around(pointsOf(entry));

/** What takes an entry's points to the board. A bin in a picture has none in any other view. */
export function spaceOf(view, entry) {
  if (!entry.picture) return view;
  return (entry.camera ?? view.camera) === view.camera ? view.flat : undefined;
}

/** The height at which it is drawn and dragged. */
export const levelOf = (entry) => (entry.box ? Math.min(entry.box[0][2], entry.box[1][2]) : 0);

export function moveCorner(entry, index, [x, y]) {
  if (entry.polygon) return void (entry.polygon[index] = [x, y]);
  const ends = pointsOf(entry);
  ends[index === 1 || index === 2 ? 1 : 0][0] = x;
  ends[index >= 2 ? 1 : 0][1] = y;
}

const isWithin = ([one, other], point) => point?.every((value, axis) => (value - one[axis]) * (value - other[axis]) <= 0);

function holds(entry, joints) {
  if (entry.box) return WRISTS.some((index) => isWithin(entry.box, joints[index]));
  const [x, y] = middleOf(joints) ?? [], corners = cornersOf(entry);
  return corners.filter(([ax, ay], index) => {
    const [bx, by] = corners.at(index - 1);
    return ay > y !== by > y && x < ax + ((bx - ax) * (y - ay)) / (by - ay);
  }).length % 2 === 1;
}

export const isOccupied = (entry, people, hands) =>
  (entry.picture ? hands.some(({ grip }) => isWithin(entry.picture, grip)) : people.some(({ joints }) => holds(entry, joints)));

export function path(view, points, attributes, closed = false) {
  const seen = points.map((point) => view.toScreen(point));
  const d = seen.every(Boolean) ? `M${seen.map((point) => point.map((value) => value.toFixed(1))).join("L")}${closed ? "z" : ""}` : "";
  return svg("path", { d, ...attributes });
}

export function shape(view, entry, selected) {
  const at = (z) => cornersOf(entry).map(([x, y]) => [x, y, z]), base = at(levelOf(entry));
  const top = entry.box ? at(Math.max(entry.box[0][2], entry.box[1][2])) : [];
  const seen = [...base, ...top].map((point) => view.toScreen(point)).filter(Boolean);
  const [x, y] = [0, 1].map((axis) => Math.min(...seen.map((point) => point[axis])));
  const group = svg("g", { class: `shape ${entry.box || entry.picture ? "bin" : "zone"} ${selected ? "selected" : ""}` },
    path(view, base, {}, true),
    view.picture && entry.box && [path(view, top, {}, true), base.map((corner, index) => path(view, [corner, top[index]], {}))],
    seen.length > 0 && svg("text", { x, y: Math.max(y - 8, 16) }, entry.name),
    selected && base.map((corner, index) => {
      const [cx, cy] = view.toScreen(corner) ?? [];
      return cx !== undefined && svg("circle", { class: "handle edits", cx, cy, r: 6, "data-corner": index });
    }));
  return Object.assign(group, { entry });
}

/** Moves each name down until it covers no other. */
export function spreadNames(layer) {
  const placed = [];
  for (const text of layer.querySelectorAll("text")) {
    const left = Number(text.getAttribute("x")), right = left + 8.5 * text.textContent.length;
    let y = Number(text.getAttribute("y"));
    while (placed.some((other) => left < other.right && other.left < right && Math.abs(other.y - y) < 15)) y += 24;
    text.setAttribute("y", y);
    placed.push({ left, right, y });
  }
}

export function person(view, { joints }) {
  const dot = (joint, r, kind) => {
    const [cx, cy] = (joint && view.toScreen(joint)) ?? [];
    return cx !== undefined && svg("circle", { cx, cy, r, class: kind });
  };
  const bones = view.picture ? BONES : BONES.filter(([, to]) => to < 9);
  return svg("g", { class: "live-person" },
    !view.picture && dot(middleOf(joints), 0.25 * view.scale, "halo"),
    bones.map(([from, to, side]) => joints[from] && joints[to] && path(view, [joints[from], joints[to]], { class: side })),
    dot(joints[HEAD], view.picture ? 7 : 0.08 * view.scale, "spine"),
    WRISTS.map((index, side) => dot(joints[index], 6, side ? "right" : "left")));
}

export function hand(flat, { pixels, grip, side, measured }) {
  const [cx, cy] = grip ? flat.toScreen(grip) : [];
  const bones = measured ? HAND_BONES.map((ends) => ends.map((end) => pixels[end])).filter((ends) => ends.every(Boolean)) : [];
  return svg("g", { class: "live-person live-hand" },
    bones.map((ends) => path(flat, ends, { class: side })), grip && svg("circle", { cx, cy, r: 6, class: side }));
}

export function item(flat, { change, pixel }) {
  const [x, y] = flat.toScreen(pixel);
  return svg("path", { class: `item-mark item-${change}`, d: ITEM_MARKS[change], transform: `translate(${x.toFixed(1)} ${y.toFixed(1)})` });
}

export function dots(view, points, kind) {
  const seen = points.map((point) => view.toScreen(point)).filter(Boolean);
  return svg("path", { class: `trail ${kind}`, d: seen.map(([x, y]) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`).join("") });
}

/** Lines a round number of metres apart, with their figures along two edges. */
export function grid(view) {
  const step = [0.1, 0.25, 0.5, 1, 2, 5, 10, 50].find((metres) => metres * view.scale >= 44) ?? 100;
  const [left, far] = view.toPoint([0, 0]), [right, near] = view.toPoint([view.width, view.height]);
  const marks = (from, to) => Array.from({ length: Math.ceil((to - from) / step) + 1 }, (_, n) => (Math.floor(from / step) + n) * step);
  const label = (value, x, y) => svg("text", { x, y }, `${Number(value.toFixed(2))} m`);
  return svg("g", { class: "grid" },
    marks(left, right).map((x) => [path(view, [[x, near], [x, far]], { class: x ? "" : "axis" }),
      x > left + step / 2 && label(x, view.toScreen([x, 0])[0] + 4, view.height - 6)]),
    marks(near, far).map((y) => [path(view, [[left, y], [right, y]], { class: y ? "" : "axis" }),
      y > near + step / 2 && label(y, 6, view.toScreen([0, y])[1] - 4)]));
}
