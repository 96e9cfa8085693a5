// The plan or the camera's picture, on which zones and bins are drawn around the live person.
import { follow, get, send, url } from "../lib/api.js";
import { onResize } from "../lib/canvas.js";
import { button, fill, h, icon, own, redraw, segmented, svg } from "../lib/dom.js";
import { middleOf, WRISTS } from "../lib/figure.js";
import { sentence } from "../lib/format.js";
import { onPulse } from "../lib/pulse.js";
import { notice, progressBar } from "../lib/states.js";
import { Pointer } from "./pointer.js";
import * as shapes from "./shapes.js";
import { Picture, Plan } from "./views.js";

const TOOLS = {
  zone: ["Zone", "Drag across the floor to draw a zone."],
  polygon: ["Shaped zone", "Click each corner on the floor, and then the first again."],
  bin: ["Bin", "Drag to draw a bin where the wrist goes. Set its height in its form."],
};
const BIN_IN_PICTURE = "Drag a frame around the bin itself. It needs no calibration.";
const TRAIL = 300; // recent places of the hands

export class Board {
  tool = null;
  people = [];
  hands = [];
  recorded = null; // where people, hands and items were in the recording that was last tried

  constructor(draft, signal) {
    Object.assign(this, { draft, signal, pictures: new Map() });
    [this.backdrop, this.trails, this.shapes, this.sketch, this.live] = Array.from({ length: 5 }, () => svg("g"));
    this.svg = svg("svg", { class: "board", role: "img", "aria-label": "The station's zones and bins" },
      this.backdrop, this.trails, this.shapes, this.sketch, this.live);
    [this.views, this.tools, this.message] = [h("div"), h("div", { class: "row edits" }), h("div", { class: "over-board" })];
    this.hint = h("p", { class: "muted hint" });
    this.pointer = new Pointer(this, signal);
    const zoom = (factor, name, label) => button(icon(name), () => this.zoom(factor), { class: "square", "aria-label": label });
    this.zooms = h("div", { class: "row end" },
      zoom(1 / 1.4, "minus", "Zoom out"), zoom(1.4, "plus", "Zoom in"),
      button(icon("expand"), () => this.fit(), { class: "square", "aria-label": "Fit everything" }));
    this.element = h("section", { class: "card board-card" },
      h("header", {}, this.views, this.tools, this.zooms), h("div", { class: "board-frame" }, this.svg, this.message), this.hint);
    onResize(this.svg, () => this.draw(), signal);
    onPulse((floor) => this.#showPeople(floor), signal, true);
  }

  /** For another station, or for one whose sources have changed. */
  reset() {
    this.pictures.clear();
    Object.assign(this, { people: [], hands: [], wrists: [], grips: [], recorded: null, fitsPeople: false });
    this.#showViews(null);
    this.fit();
  }

  /** The names of the station's cameras. A source that is a camera has only its own, once it is saved. */
  get cameras() {
    return own(this.draft.setup.cameras, this.draft.station) ?? [];
  }

  get #entries() {
    return [...this.draft.here("zones"), ...this.draft.here("bins")];
  }

  /** Only a camera that is a source by itself can show what is measured in metres. */
  get #canShowRoom() {
    return !this.view.picture || this.view.camera === this.draft.station;
  }

  /** The keys of a bin with these corners in the picture that is shown. */
  pictureBin(picture) {
    const { view: { camera }, draft: { station } } = this;
    return camera === station ? { picture } : { source: station, camera, picture };
  }

  fit() {
    const entries = this.#entries.filter(({ picture }) => !picture);
    const people = this.people.map(({ joints }) => middleOf(joints)).filter(Boolean);
    const points = [...entries.flatMap(shapes.cornersOf), ...people, ...(this.recorded?.pelvis ?? [])];
    this.plan = new Plan(points, this.svg.clientWidth || 600, this.svg.clientHeight || 400);
    if (!this.view?.picture) this.view = this.plan;
    this.draw();
  }

  zoom(factor) {
    this.plan.scale = Math.min(Math.max(this.plan.scale * factor, 4), 1500);
    this.draw();
  }

  choose(tool) {
    this.tool = tool;
    this.pointer.drop();
    this.draw();
    const { view } = this, isBusy = this.message.querySelector("progress"); // a camera may serve only one job
    if (tool && tool !== "bin" && view.picture && !view.projection && !isBusy) void this.#takePicture(view.camera, true);
  }

  draw() {
    const { view, draft, tool, recorded } = this;
    if (!view) return;
    view.resize(this.svg.clientWidth, this.svg.clientHeight);
    this.svg.dataset.tool = tool ?? "";
    this.zooms.hidden = Boolean(view.picture);
    redraw(this.backdrop, [view.picture && [this.draft.station, view.camera, view.projection], view.box, view.middle, view.scale, view.width, view.height], () =>
      view.picture ? svg("image", { href: view.picture, ...view.box }) : shapes.grid(view));
    fill(this.trails, recorded && [
      shapes.dots(view, recorded.pelvis.map(([x, y]) => [x, y, 0]), "stood"),
      this.#trail(recorded.wrists, recorded.grips),
      this.#inPicture(recorded.items).map((item) => shapes.item(view.flat, item)),
    ]);
    fill(this.shapes, this.#entries.map((entry) => {
      const space = shapes.spaceOf(view, entry);
      return space && shapes.shape(space, entry, entry === draft.selected);
    }));
    shapes.spreadNames(this.shapes);
    const tools = Object.entries(TOOLS).filter(([name]) => this.#canShowRoom || (name === "bin" && view.hasColour));
    redraw(this.tools, [tool, tools], () => tools.map(([name, [label]]) =>
      button([icon("plus"), label], () => this.choose(tool === name ? null : name), { "aria-pressed": String(tool === name) })));
    this.#drawPeople();
  }

  #showPeople({ stations }) {
    const station = stations.find(({ name }) => name === this.draft.station);
    this.people = station?.people ?? [];
    this.hands = station?.hands ?? [];
    this.count = station?.count;
    this.isSeeing = ["ok", "degraded"].includes(station?.state);
    if (!this.view) return;
    const wrists = this.people.flatMap(({ joints }) => WRISTS.map((index) => joints[index])).filter(Boolean);
    this.wrists = [...this.wrists, ...wrists].slice(-TRAIL);
    this.grips = [...this.grips, ...this.hands.filter(({ grip }) => grip).map(({ camera, grip }) => ({ camera, pixel: grip }))].slice(-TRAIL);
    if (wrists.length && !this.fitsPeople && !this.tool && !this.pointer.drag) {
      this.fitsPeople = true;
      this.fit();
    }
    this.#drawPeople();
  }

  /** Those that were seen in the picture that is shown. A lone camera's name makes no difference. */
  #inPicture(things) {
    const { view } = this;
    return view.picture ? things.filter(({ camera }) => this.#canShowRoom || camera === view.camera) : [];
  }

  /** A colour picture has the hands as the camera saw them, and any other view the wrists. */
  #trail(wrists, grips) {
    const { view } = this;
    return view.hasColour ? shapes.dots(view.flat, this.#inPicture(grips).map(({ pixel }) => pixel), "hands")
      : shapes.dots(view, wrists, "hands");
  }

  #drawPeople() {
    const { view, people } = this, hands = this.#inPicture(this.hands);
    fill(this.live, this.#trail(this.wrists, this.grips),
      people.map((one) => shapes.person(view, one)), hands.map((one) => shapes.hand(view.flat, one)));
    for (const group of this.shapes.children) group.classList.toggle("occupied", shapes.isOccupied(group.entry, people, hands));
    this.hint.textContent = this.#hintText();
  }

  #hintText() {
    const { view, tool } = this;
    if (tool === "bin" && view.hasColour) return BIN_IN_PICTURE;
    if (tool && view.picture && !view.projection) return "A zone needs the floor, which is found from whoever is in view.";
    const rough = view.rough && view.projection ? " This camera is not calibrated, so places on the floor are rough." : "";
    if (tool === "bin" && !view.picture && this.cameras.length) return `${TOOLS.bin[1]} With colour alone, one drawn in the picture is surer.`;
    if (tool) return TOOLS[tool][1] + rough;
    if (!this.isSeeing) return `This station sees nothing now. Try a recording below, to draw around where people were.${rough}`;
    if (this.count || (view.picture && this.hands.length)) {
      return `The dots are where the hands have been. A zone or a bin lights up while someone is in it.${rough}`;
    }
    return this.hands.length ? "Only hands are in view, and the plan cannot place them. Draw bins in the camera's picture."
      : `Nobody is in view. Whoever steps in appears here.${rough}`;
  }

  /** A camera's picture, or with null the plan. */
  async show(camera) {
    this.#showViews(camera);
    this.choose(null);
    if (camera !== null) await this.#takePicture(camera, false);
    const { view } = this, needsFloor = this.#entries.some(({ picture }) => !picture);
    if (view.camera === camera && needsFloor && !view.projection && this.#canShowRoom) await this.#takePicture(camera, true);
  }

  #showViews(chosen) {
    const { cameras, draft } = this;
    if (chosen === null) this.view = this.plan;
    fill(this.message);
    const pictures = cameras.map((name) => [name, name === draft.station ? "Picture" : `Picture of ${name}`]);
    fill(this.views, cameras.length > 0 && segmented("View", [[null, "Plan"], ...pictures], chosen, (camera) => void this.show(camera)));
    this.views.classList.add("edits");
  }

  /** If the floor cannot be found, the picture without it stays. */
  async #takePicture(camera, findFloor) {
    const bar = progressBar(), { pictures, signal } = this;
    fill(this.message, h("div", { class: "card body" }, bar));
    bar.show({ text: findFloor ? "Finding the floor" : "Taking a picture" });
    try {
      if (findFloor || !pictures.has(camera)) {
        const { job } = await send("POST", url("/api/setup/picture", { source: this.draft.station, camera, find_floor: findFloor }));
        const { result } = await follow(() => get(`/api/setup/jobs/${job}`), bar.show, signal);
        const image = Object.assign(new Image(), { src: result.picture });
        await image.decode();
        pictures.set(camera, new Picture(result, camera, image.naturalWidth / image.naturalHeight));
      }
      if (!bar.isConnected) return; // another view has been chosen meanwhile
      this.view = pictures.get(camera);
      fill(this.message);
    } catch (error) {
      if (!bar.isConnected) return;
      if (!findFloor) this.#showViews(null);
      else if (this.tool !== "bin") this.choose(null);
      const lead = findFloor ? "Zones and boxes cannot be shown here, but bins can be drawn." : "There is no picture.";
      fill(this.message, notice(findFloor ? "warn" : "bad", `${lead} ${sentence(error.message)}`, button("Close", () => fill(this.message))));
    }
    this.draw();
  }
}
