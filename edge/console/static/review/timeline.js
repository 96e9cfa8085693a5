// The timeline's stretch of the recording, and what the pointer does on it.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clamp } from "../lib/format.js";
import { indexAt, moveBoundary, nearestBoundary, SHORTEST } from "./spans.js";
import { drawTimeline, isOnHandles, layoutOf, rowAt } from "./timeline_drawing.js";

const OPENING = 30; // seconds in view
const NARROWEST = 2;
const MOST_LANES = 4;

export class Timeline {
  scores = { t: [], chances: [] };
  preview = null; // the lane as it would be if the boundary in hand were let go
  isMarking = false; // whether the pointer is dragging out a stretch
  #scored = null;
  #seen = null; // the lane when that boundary was taken up

  constructor(editor, signal) {
    Object.assign(this, { editor, signal, take: editor.take });
    const opening = innerWidth < 700 ? OPENING / 3 : OPENING;
    this.span = clamp(this.take.end - this.take.start, NARROWEST, opening);
    this.start = this.take.start;
    this.element = h("canvas", {
      class: "timeline", tabindex: 0, role: "application",
      "aria-label": "Timeline. The arrow keys move the playhead, and the question mark lists all keys.",
      onpointerdown: (event) => this.#press(event),
      onpointermove: (event) => event.isPrimary && (this.drag ?? this.#hover).call(this, event),
      onpointerup: (event) => event.isPrimary && this.#release(true, event),
      onpointercancel: (event) => event.isPrimary && this.#release(false, event),
      onwheel: (event) => this.#wheel(event),
    });
  }

  /** Those in this stretch of the recording, and always whoever is being edited. */
  get people() {
    const { person } = this.editor;
    const here = this.take.people.filter((one) =>
      one === person || (one.start < this.start + this.span && one.end > this.start));
    const first = clamp(here.indexOf(person) - 1, 0, Math.max(here.length - MOST_LANES, 0));
    return here.slice(first, first + MOST_LANES);
  }

  moveTo(start) {
    this.start = clamp(start, this.take.start, Math.max(this.take.end - this.span, this.take.start));
  }

  keepInView(t) {
    if (!this.drag && (t < this.start || t > this.start + this.span)) this.moveTo(t - this.span / 4);
  }

  zoom(factor, about = this.editor.player.t) {
    const span = clamp(this.span * factor, NARROWEST, Math.max(this.take.end - this.take.start, NARROWEST));
    const start = about - ((about - this.start) * span) / this.span;
    this.span = span;
    this.moveTo(start);
    this.editor.redraw();
  }

  draw() {
    if (!this.drag) this.lanes = this.people;
    this.layout = layoutOf(this.lanes.length, Boolean(this.take.items), this.editor.editsSpans);
    this.element.style.height = `${this.layout.height}px`;
    if (this.editor.person) this.#fetchScores();
    drawTimeline(this);
  }

  async #fetchScores() {
    const person = this.editor.person.index, have = this.#scored, { start, span } = this;
    const covers = have?.person === person && have.start <= start && have.end >= start + span;
    if (this.fetching || (covers && have.end - have.start < 5 * span)) return;
    if (have?.person !== person) this.scores = { t: [], chances: [] };
    this.#scored = { person, start: start - span / 2, end: start + 1.5 * span };
    this.fetching = true;
    try {
      this.scores = await get(`/api/takes/${this.take.id}/scores`, this.#scored, this.signal);
    } catch {
      setTimeout(() => (this.#scored = null), 2000);
    }
    this.fetching = false;
    this.editor.redraw();
  }

  #locate(event) {
    const box = this.element.getBoundingClientRect(), share = (event.clientX - box.left) / box.width;
    const y = event.clientY - box.top, row = rowAt(y, this.layout), t = this.start + share * this.span;
    const person = this.lanes[row], reach = ((event.pointerType === "touch" ? 12 : 6) * this.span) / box.width;
    const onHandles = person && isOnHandles(y, this.layout);
    const near = onHandles ? nearestBoundary(this.editor.labels.lane(person.name), t) : undefined;
    return { row, share, t, person, reach, onHandles, boundary: Math.abs(near - t) <= 2 * reach ? near : null };
  }

  /** The index of the item whose mark is under the pointer, or -1. */
  #itemNear({ t, reach }) {
    const { items } = this.take, before = indexAt(items, t, (item) => item.t), gap = (index) => Math.abs((items[index]?.t ?? Infinity) - t);
    const nearest = gap(before) <= gap(before + 1) ? before : before + 1;
    return gap(nearest) <= 2 * reach ? nearest : -1;
  }

  #hover(event) {
    const { row, boundary } = this.#locate(event);
    this.element.style.cursor = boundary !== null ? "col-resize" : row === "overview" ? "grab" : "pointer";
  }

  #press(event) {
    if (event.button || !event.isPrimary) return;
    const { editor, take } = this, { player } = editor, first = this.#locate(event), { person } = first;
    this.element.setPointerCapture(event.pointerId);
    player.play(false);
    if (person) editor.choose(person), editor.unpin();
    if (first.row === "overview") {
      this.drag = (event) => {
        player.seek(take.start + this.#locate(event).share * (take.end - take.start));
        this.moveTo(player.t - this.span / 2);
      };
    } else if (first.row === "items" && this.#itemNear(first) >= 0) {
      return editor.goToItem(this.#itemNear(first));
    } else if (first.boundary !== null) {
      editor.unmark();
      const lane = (this.#seen = editor.lane);
      this.drag = (event) => {
        const by = this.#locate(event).t - first.t, t = clamp(first.boundary + by, person.start, person.end);
        if (this.preview || Math.abs(by) > first.reach / 3) this.preview = moveBoundary(lane, first.boundary, t, person);
        player.seek(t);
      };
    } else if (person && editor.editsSpans && !first.onHandles) {
      editor.range = null;
      editor.finish();
      editor.begin();
      this.isMarking = true;
      this.drag = (event) => {
        const t = clamp(this.#locate(event).t, person.start, person.end);
        if (editor.range || Math.abs(t - first.t) > first.reach) editor.range = [clamp(first.t, person.start, person.end), t].sort((a, b) => a - b);
        player.seek(t);
      };
    } else {
      this.drag = (event) => player.seek(this.#locate(event).t);
    }
    this.drag(event);
  }

  #release(keep, { pointerType }) {
    const { editor, preview, isMarking } = this;
    this.drag = this.preview = null;
    this.isMarking = false;
    if (preview && keep) editor.change(preview, this.#seen);
    if (isMarking && (!keep || !editor.range || editor.range[1] - editor.range[0] < SHORTEST)) {
      editor.range = null;
      editor.finish();
    } else if (isMarking && pointerType !== "touch") editor.inspector.focus(); // a phone's keyboard would hide the actions
    editor.redraw();
  }

  #wheel(event) {
    const along = event.deltaX || (event.shiftKey ? event.deltaY : 0);
    if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(clamp(event.deltaY, -30, 30) / 100), this.#locate(event).t);
    else if (along) this.moveTo(this.start + (along * this.span) / this.element.clientWidth);
    else return;
    event.preventDefault();
    this.editor.redraw();
  }
}
