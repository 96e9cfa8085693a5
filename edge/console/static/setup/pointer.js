// What the mouse or a finger does on the board: draw, move, reshape, or pan.
import { canEdit } from "../lib/api.js";
import { fill } from "../lib/dom.js";
import { clamp, round } from "../lib/format.js";
import { toast } from "../lib/states.js";
import { cornersOf, levelOf, moveCorner, path, pointsOf } from "./shapes.js";

export const BIN_HEIGHTS = [0.85, 1.1]; // metres: over a bench
const SMALLEST = 0.03; // metres
const SMALLEST_SHARE = 0.01; // of a picture
const NEAR = 12; // pixels

const boundsOf = (points) => [Math.min, Math.max].map((end) => [0, 1].map((axis) => end(...points.map((point) => point[axis]))));
const shortestSide = ([least, most]) => Math.min(most[0] - least[0], most[1] - least[1]);

export class Pointer {
  corners = []; // of a polygon that is being drawn
  drag = null;

  constructor(board, signal) {
    Object.assign(this, { board, draft: board.draft });
    board.svg.addEventListener("pointerdown", (event) => this.#press(event));
    board.svg.addEventListener("pointermove", (event) => this.#move(this.#pixel(event)));
    board.svg.addEventListener("pointerup", () => this.#release());
    board.svg.addEventListener("pointercancel", () => this.drop());
    addEventListener("keydown", (event) => event.key === "Escape" && board.choose(null), { signal });
  }

  drop() {
    this.corners = [];
    this.drag = null;
    fill(this.board.sketch);
  }

  #pixel({ clientX, clientY }) {
    const { left, top } = this.board.svg.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #room(pixel, z = 0) {
    return this.board.view.toPoint(pixel, z)?.map((value) => round(value));
  }

  #share(pixel) {
    return this.board.view.flat.toPoint(pixel).map((value) => round(value, 3));
  }

  /** Where a pixel is, in the terms of that zone or bin. */
  #pointOf(entry, pixel) {
    return entry.picture ? this.#share(pixel) : this.#room(pixel, levelOf(entry));
  }

  #press(event) {
    if (event.button) return;
    const { board, draft } = this, pixel = this.#pixel(event), entry = event.target.closest(".shape")?.entry;
    const corner = event.target.dataset.corner;
    board.svg.setPointerCapture(event.pointerId);
    if (board.tool === "polygon") return this.#addCorner(pixel);
    if (board.tool === "bin" && board.view.hasColour) this.drag = this.#drawingInPicture(pixel);
    else if (board.tool) this.drag = this.#drawing(pixel);
    else if (entry && canEdit()) this.drag = corner ? this.#reshaping(entry, Number(corner)) : this.#moving(entry, pixel);
    else if (!board.view.picture) this.drag = this.#panning(pixel);
    if (!board.tool && draft.selected !== (entry ?? null)) {
      draft.selected = entry ?? null;
      draft.changed(true, entry && "places");
    }
  }

  #move(pixel) {
    this.drag?.move(pixel);
    if (this.corners.length) this.#sketch([...this.corners, this.#room(pixel) ?? this.corners[0]]);
  }

  #release() {
    const { drag } = this;
    this.drag = null;
    drag?.end?.();
  }

  #sketch(corners, z = 0) {
    fill(this.board.sketch, path(this.board.view, corners.map(([x, y]) => [x, y, z]), { class: "sketch" }, true));
  }

  #add(section, stem, fields) {
    this.board.choose(null);
    this.draft.add(section, stem, fields);
    this.draft.changed(true, "places");
    document.querySelector(".entry.selected input")?.select();
  }

  #addCorner(pixel) {
    const [first] = this.corners, point = this.#room(pixel);
    const start = first && this.board.view.toScreen(first);
    if (this.corners.length >= 3 && Math.hypot(start[0] - pixel[0], start[1] - pixel[1]) < NEAR) {
      this.#add("zones", "zone", { polygon: this.corners });
    } else if (point) this.#sketch((this.corners = [...this.corners, point]));
  }

  /** On the picture, a zone covers the floor inside the frame that was dragged. */
  #drawing(from) {
    const { tool, view } = this.board, z = tool === "bin" ? BIN_HEIGHTS[0] : 0;
    let fields = null;
    const move = (to) => {
      const corners = [from, [to[0], from[1]], to, [from[0], to[1]]].map((pixel) => this.#room(pixel, z));
      if (!corners.every(Boolean)) return;
      const ends = boundsOf(corners);
      if (shortestSide(ends) < SMALLEST) return;
      fields = tool === "bin" ? { box: ends.map((end, index) => [...end, BIN_HEIGHTS[index]]) }
        : view.picture ? { polygon: corners } : { rectangle: ends };
      this.#sketch(cornersOf(fields), z);
    };
    const end = () => (fields ? this.#add(`${tool}s`, tool, fields)
      : toast(view.picture ? "Drag a frame that lies below the horizon." : "Hold the button down, and drag.", "warn"));
    return { move, end };
  }

  #drawingInPicture(from) {
    const { board } = this;
    let picture = null;
    const move = (to) => {
      const ends = boundsOf([from, to].map((pixel) => this.#share(pixel)));
      if (shortestSide(ends) < SMALLEST_SHARE) return;
      picture = ends;
      fill(board.sketch, path(board.view.flat, cornersOf({ picture }), { class: "sketch" }, true));
    };
    const end = () => (picture ? this.#add("bins", "bin", board.pictureBin(picture))
      : toast("Hold the button down, and drag a frame in the picture.", "warn"));
    return { move, end };
  }

  /** A bin in a picture stops at its edges. */
  #moving(entry, from) {
    const points = pointsOf(entry), before = structuredClone(points), [least, most] = boundsOf(before);
    const start = this.#pointOf(entry, from);
    return this.#changing(entry, (now) => {
      for (const axis of start ? [0, 1] : []) {
        const wanted = now[axis] - start[axis], shift = entry.picture ? clamp(wanted, -least[axis], 1 - most[axis]) : wanted;
        points.forEach((point, index) => (point[axis] = round(before[index][axis] + shift, 6)));
      }
    });
  }

  #reshaping(entry, corner) {
    return this.#changing(entry, (now) => moveCorner(entry, corner, now));
  }

  #changing(entry, change) {
    const move = (pixel) => {
      const now = this.#pointOf(entry, pixel);
      if (now) change(now);
      this.draft.changed(false);
    };
    return { move, end: () => this.draft.changed(true) };
  }

  #panning(from) {
    const { plan } = this.board, [x, y] = plan.middle;
    return { move: (to) => {
      plan.middle = [x - (to[0] - from[0]) / plan.scale, y + (to[1] - from[1]) / plan.scale];
      this.board.draw();
    } };
  }
}
