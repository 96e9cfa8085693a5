// The picture and the figure at the playhead, and the clock that moves it.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { drawFigure } from "../lib/figure.js";
import { clamp } from "../lib/format.js";
import { cameraOf, drawOverlay } from "./overlay.js";
import { indexAt } from "./spans.js";

const CHUNK = 20; // seconds of frames in a request
const KEPT = 30; // chunks
const HOLD = 0.6; // seconds for which a pose is shown when no other follows

export class Player {
  t = 0;
  playing = false;
  speed = 1;
  #chunks = new Map();
  #turn = 0.45;

  /** `moved` is called whenever there is something new to draw. `url` serves the take's frames and video. */
  constructor(take, moved, signal, url = `/api/takes/${take.id}`) {
    Object.assign(this, { take, moved, signal, url, t: take.start });
    this.figure = h("canvas", { class: "figure-view", title: "Drag to turn", onpointermove: (event) => {
      this.#turn -= event.buttons ? event.movementX / 80 : 0;
      if (event.buttons) moved();
    } });
    this.element = h("div", { class: "stage" }, take.people.length > 0 && this.figure);
    if (!(this.camera = cameraOf(take))) return;
    this.overlay = h("canvas", { role: "img", "aria-label": "The people, hands and items in the picture" });
    const picture = h("div", { class: "picture" }, this.overlay);
    this.element.prepend(picture);
    if (!take.video) return void picture.append(h("p", {}, "No pictures were recorded, so only hands and items are shown."));
    this.video = h("video", {
      src: `${url}/video`, preload: "auto", playsinline: true,
      onseeked: () => (this.#showFrame(), moved()), onloadeddata: () => this.#showFrame(),
      onerror: () => {
        this.video = null;
        picture.replaceChildren(this.overlay, h("p", {}, "This browser cannot play the picture, which is H.264."));
      },
    });
    this.video.muted = true;
    picture.prepend(this.video);
    signal.addEventListener("abort", () => this.video?.pause());
  }

  seek(t) {
    this.t = clamp(t, this.take.start, this.take.end);
    if (this.playing && this.video) this.video.currentTime = this.t - this.take.video.start;
    else this.#showFrame();
    this.moved();
  }

  play(playing = !this.playing) {
    if (playing === this.playing) return;
    this.playing = playing;
    if (playing) this.seek(this.t < this.take.end ? this.t : this.take.start);
    if (playing) this.video?.play().catch(() => {});
    else this.video?.pause();
    this.moved();
    let before = performance.now();
    const tick = () => {
      if (this.run !== tick || !this.playing || this.signal.aborted) return;
      const { video, take } = this, passed = (performance.now() - before) / 1000;
      before = performance.now();
      if (video) video.playbackRate = this.speed;
      const filmed = video && !video.paused && this.t >= take.video.start;
      this.t = Math.min(filmed ? take.video.start + video.currentTime : this.t + passed * this.speed, take.end);
      if (this.t >= take.end) this.play(false);
      this.moved();
      requestAnimationFrame(tick);
    };
    requestAnimationFrame((this.run = tick));
  }

  /** `person` is the index of the one who stands out, if there is any. */
  draw(person) {
    const { t, take, camera } = this, hands = this.#handsNow();
    const metres = (points) => points?.map((xyz) => xyz?.map((mm) => mm / 1000));
    const own = hands.filter((hand) => hand.person === person).map((hand) => ({ ...hand, xyz: metres(hand.xyz) }));
    drawFigure(this.figure, metres(this.#rowsAt("bodies").get(person)), own, this.#turn);
    if (camera) drawOverlay(this.overlay, camera, { t, person, hands, outlines: this.#rowsAt("outlines"), items: take.items ?? [] });
  }

  /** One seek at a time, or scrubbing would never show a picture. */
  #showFrame() {
    const { video } = this;
    if (!video || this.playing || video.seeking || !video.readyState || this.sought === this.t) return;
    this.sought = this.t;
    video.currentTime = Math.max(this.t - this.take.video.start, 0) + 0.001;
  }

  #near(kind) {
    const number = Math.floor(this.t / CHUNK);
    if (this.playing) this.#chunk(number + 1);
    return this.#chunk(number)?.[kind] ?? [];
  }

  #handsNow() {
    const frames = this.#near("hands"), [t, hands] = frames[indexAt(frames, this.t + 0.001)] ?? [];
    return t > this.t - HOLD ? hands : [];
  }

  /** Each person's newest row. */
  #rowsAt(kind) {
    const rows = this.#near(kind), found = new Map();
    for (let index = indexAt(rows, this.t + 0.001); rows[index]?.[0] > this.t - HOLD; index--) {
      if (!found.has(rows[index][1])) found.set(rows[index][1], rows[index][2]);
    }
    return found;
  }

  #chunk(number) {
    const chunks = this.#chunks;
    if (!chunks.has(number)) {
      chunks.set(number, null);
      if (chunks.size > KEPT) chunks.delete(chunks.keys().next().value);
      const span = { start: number * CHUNK - HOLD, end: (number + 1) * CHUNK + HOLD };
      get(`${this.url}/frames`, span, this.signal).then(
        (frames) => (chunks.set(number, frames), this.moved()),
        () => setTimeout(() => chunks.delete(number), 2000));
    }
    return chunks.get(number);
  }
}
