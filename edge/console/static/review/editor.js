// One recording: its picture, figure, scores, actions and items on one timeline.
import { canEdit } from "../lib/api.js";
import { onResize } from "../lib/canvas.js";
import { button, fill, h, icon, link, redraw, segmented, select } from "../lib/dom.js";
import { clamp, clock, duration, position, sentence } from "../lib/format.js";
import { SaveState } from "../lib/save_state.js";
import { ask, notice } from "../lib/states.js";
import { COMMANDS, isOffered, keyCap, onKey } from "./commands.js";
import { Inspector } from "./inspector.js";
import { ItemList } from "./item_list.js";
import { Player } from "./player.js";
import { goToNext } from "./queue.js";
import * as spans from "./spans.js";
import { Timeline } from "./timeline.js";

const DOUBLE_TAP = 400; // ms for which a new question takes no tap, as that was meant for the one before

/** Where only arms were in view it has no `person`, and so no spans to edit. */
export class Editor {
  range = null; // a stretch that waits for its action
  from = null; // the start of one, while its end is being found
  #seen = null; // the lane as it was when the editor began to name the span or the stretch

  /** `place` may have the `person` and the `t` to open at. `question` is a queue's, or null. */
  constructor(root, take, labels, place, question, signal) {
    Object.assign(this, { take, labels, question, colours: new Map(Object.entries(take.colours)) });
    this.moment = Number.isFinite(Number(place.t)) ? Number(place.t) : null;
    this.isPinned = Boolean(question); // to the span at that moment, wherever the playhead goes
    const there = (one) => one.start <= this.moment && this.moment <= one.end;
    this.person = take.people.find((one) => one.name === place.person) ?? take.people.find(there) ?? take.people[0];
    // The index of the item that was last gone to, as by a link to its moment.
    this.item = take.items?.findIndex(({ t }) => this.moment !== null && Math.abs(t - this.moment) < 0.001) ?? -1;
    this.player = new Player(take, () => this.#follow(), signal);
    this.timeline = new Timeline(this, signal);
    this.inspector = new Inspector(this);
    this.itemList = take.items && new ItemList(this);
    this.saveState = new SaveState(labels);
    fill(root, this.#layOut());
    root.classList.toggle("arriving", Boolean(question));
    setTimeout(() => root.classList.remove("arriving"), DOUBLE_TAP);
    this.takeStock();
    this.player.seek(this.moment ?? this.person?.start ?? take.start);
    this.timeline.moveTo(this.player.t - this.timeline.span / 3);
    this.timeline.element.focus({ preventScroll: true });

    addEventListener("keydown", (event) => onKey(this, event), { signal });
    onResize(root, () => this.redraw(), signal);
  }

  get lane() {
    return this.labels.lane(this.person?.name);
  }

  /** The time of the span that is shown, and that an edit is of. */
  get t() {
    return this.isPinned ? this.moment : this.player.t;
  }

  get span() {
    return spans.spanAt(this.lane, this.t);
  }

  /** Whether a name answers a moment of the sample, in which case no label can be edited. */
  get isAnswering() {
    return Boolean(this.question?.isOfSample);
  }

  get editsSpans() {
    return canEdit() && !this.isAnswering;
  }

  colour(action) {
    const { colours, take: { spare_colours: spare } } = this;
    if (!colours.has(action)) {
      const used = new Set(colours.values());
      colours.set(action, spare.find((one) => !used.has(one)) ?? spare[colours.size % spare.length]);
    }
    return colours.get(action);
  }

  choose(person) {
    if (person === this.person || this.isAnswering) return;
    this.person = person;
    this.unpin();
    this.unmark();
  }

  /** Has the playhead choose the span again, since the editor has turned to another. */
  unpin() {
    this.isPinned = this.isAnswering;
  }

  /** Notes what the editor sees now, so that what another saves before they finish is not overwritten unasked. */
  begin() {
    this.#seen ??= this.lane;
  }

  /** Ends that, unless a stretch still waits for its name. A name that is half typed goes on from what is there now. */
  finish() {
    if (!this.range && this.from === null) this.#seen = this.inspector.input.value ? this.lane : null;
  }

  /** `seen` is the lane from which `lane` was made. */
  change(lane, seen = this.lane) {
    this.labels.set(this.person.name, lane, seen);
    this.#seen &&= this.lane;
  }

  name(action, seen = this.#seen ?? this.lane) {
    if (this.isAnswering) return this.question.answer(action);
    const stretch = this.range ?? spans.spanAt(seen, this.t);
    if (!stretch) return;
    if (this.range) this.player.seek((stretch[0] + stretch[1]) / 2);
    this.unmark();
    this.change(spans.name(seen, stretch, action), seen);
  }

  confirm() {
    const { span, question, person } = this;
    if (this.range) return this.inspector.focus();
    if (this.isAnswering) return this.inspector.action && question.answer(this.inspector.action);
    if (!span) return;
    const isAsked = person.name === question?.moment.person && span === spans.spanAt(this.lane, this.moment);
    this.name(span[2], this.lane);
    if (isAsked) this.goOn();
    else this.stepSpan(1);
  }

  add() {
    const t = clamp(this.player.t, this.person.start, this.person.end), { from } = this;
    this.unpin();
    this.range = this.from = null;
    this.begin();
    this.redraw();
    if (from === null) this.from = t;
    else if (Math.abs(t - from) >= spans.SHORTEST) {
      this.range = [Math.min(from, t), Math.max(from, t)];
      this.inspector.focus();
    }
  }

  unmark() {
    this.range = this.from = null;
    this.finish();
    this.redraw();
  }

  stepSpan(by) {
    this.unpin();
    const index = spans.indexAt(this.lane, this.player.t + 1e-6);
    const span = this.lane[index + (by < 0 && !spans.spanAt(this.lane, this.player.t) ? 0 : by)];
    if (span) this.player.seek(span[0] + Math.min((span[1] - span[0]) / 2, 0.5));
  }

  stepPerson(by) {
    this.#goTo(this.take.people[this.person.index + by] ?? this.person);
  }

  goToItem(index) {
    const item = this.take.items?.[index];
    if (!item) return;
    this.item = index;
    this.player.play(false);
    this.choose(this.take.people.find(({ name }) => name === item.person) ?? this.person);
    this.player.seek(item.t);
  }

  /** Two items may share one moment, so it counts on from the last while the playhead is still there. */
  stepItem(by) {
    const items = this.take.items ?? [], { t } = this.player;
    if (this.isAtItem) return this.goToItem(this.item + by);
    this.goToItem(by > 0 ? items.findIndex((item) => item.t > t + 0.001) : items.findLastIndex((item) => item.t < t - 0.001));
  }

  get isAtItem() {
    const { items, start, end } = this.take;
    return this.item >= 0 && clamp(items[this.item].t, start, end) === this.player.t;
  }

  /** Shows the place of an edit that was undone or done again. */
  reveal(edit) {
    const [span] = edit?.new ?? [];
    if (!span) return;
    this.choose(this.take.people.find(({ name }) => name === edit.person));
    this.timeline.keepInView(span[0]);
  }

  async goOn() {
    if (!this.question) return;
    await this.labels.flush();
    await goToNext(this.question.queue, this.question.moment);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      const { player, labels, take } = this;
      player.draw(this.person?.index);
      this.timeline.draw();
      if (this.person) this.inspector.draw();
      this.itemList?.draw();
      const wall = take.offset === null ? "" : ` · ${clock(player.t + take.offset)}`;
      this.time.textContent = `${position(player.t - take.start)} / ${position(take.end - take.start)}${wall}`;
      redraw(this.buttons.play, player.playing, () => icon(player.playing ? "pause" : "play"));
      this.saveState.show();
      const hasEdits = (this.hasEdits ||= labels.unsent.length + labels.refused.length + labels.done.length > 0);
      redraw(this.status, [hasEdits, this.checked], () => [
        this.person && h("span", { class: "muted" }, `${duration(this.checked)} checked`),
        hasEdits && this.saveState.chip,
        this.checked > 0 && h("a", { class: "button quiet", href: `${labels.url}.csv`, download: true }, "Labels file"),
        this.checked > 0 && h("a", { class: "button edits", href: "#/teach" }, "Teach"),
      ]);
      this.buttons.undo.disabled = !labels.done.length;
      this.buttons.redo.disabled = !labels.undone.length;
      this.buttons.add.setAttribute("aria-pressed", this.from !== null);
      this.people.value = this.person?.index;
    });
  }

  #goTo(person) {
    this.choose(person);
    this.player.seek(clamp(this.player.t, person.start, person.end) === this.player.t ? this.player.t : person.start);
  }

  /** When the person being edited has gone, whoever is there takes their place. */
  #follow() {
    const { t } = this.player, there = (one) => one.start <= t && t <= one.end;
    const isFree = this.from === null && !this.isPinned;
    if (this.person && !there(this.person) && isFree) this.choose(this.take.people.find(there) ?? this.person);
    if (t !== this.followed && isFree && !this.timeline.drag) this.finish();
    if (t !== this.followed) this.timeline.keepInView((this.followed = t));
    this.redraw();
  }

  takeStock() {
    const checked = [...this.labels.lanes.values()].flat().filter((span) => span[3]);
    const names = [...Object.keys(this.take.colours), ...this.take.added, ...(this.question?.moment.answers ?? []), ...checked.map((span) => span[2])];
    this.checked = checked.reduce((sum, [start, end]) => sum + end - start, 0);
    this.actions = [...new Set([...(this.actions ?? []), ...names])];
    this.actions.forEach((action) => this.colour(action));
    this.redraw();
  }

  #layOut() {
    const { take } = this;
    this.buttons = {};
    const tool = (name, picture) => {
      const command = COMMANDS[name], kind = `${picture ? "square" : ""} ${command.edits ? "edits" : ""}`;
      const run = (event) => {
        if (event.detail) this.timeline.element.focus({ preventScroll: true }); // so that the keys go on working
        command.run(this);
      };
      return (this.buttons[name] = button(picture ?? [command.label, keyCap(command)], run,
        { class: kind, hidden: !isOffered(this, command), title: command.help, "aria-label": picture ? command.help : command.label }));
    };
    const andReturn = (change) => (value) => (change(Number(value)), this.timeline.element.focus());
    this.time = h("span", { class: "time" });
    this.status = h("div", { class: "row end", hidden: this.isAnswering });
    this.people = select(take.people.map(({ index, name }) => [index, `Person ${name}`]), null,
      andReturn((index) => this.#goTo(take.people[index])), { "aria-label": "Person", hidden: take.people.length < 2 || this.isAnswering });
    const speed = select([0.25, 0.5, 1, 2, 4].map((one) => [one, `${one}×`]), 1,
      andReturn((one) => (this.player.speed = one)), { "aria-label": "Speed" });
    const outside = this.moment !== null && (this.moment < take.start - 1 || this.moment > take.end + 1);
    return [
      h("div", { class: "heading sticky with-notices" },
        h("div", { class: "heading" },
          h("a", { class: "button quiet square", href: "#/review", "aria-label": "Back to Review" }, icon("back")),
          h("h1", {}, take.title), this.status),
        this.saveState.notices),
      take.notes.map((note) => notice("warn", sentence(note))),
      outside && notice("warn", "That moment lies outside what this recording holds, so the nearest is shown."),
      take.lacks_hands && h("div", { class: "edits" }, notice("info", "This video was read before hands and items were looked for.",
        button("Find hands and items", () => this.#readAgain()))),
      this.question && this.#queueBar(),
      h("div", { class: `workbench ${this.isAnswering ? "answering" : ""}` }, this.player.element, this.#sidePanel(),
        h("div", { class: "card track-card" },
          h("div", { class: "tools" },
            h("div", { class: "row" }, tool("play", icon("play")), this.time, speed, this.people,
              take.items?.length > 0 && h("div", { class: "row item-steps" },
                tool("previousItem", icon("previous")), h("span", { class: "muted" }, "Item"), tool("nextItem", icon("next")))),
            h("div", { class: "row end" },
              ["add", "split", "merge", "boundary", "reset"].map((name) => tool(name)),
              tool("undo", icon("undo")), tool("redo", icon("redo")),
              tool("further", icon("minus")), tool("closer", icon("plus")), tool("help", "?"))),
          this.timeline.element,
          h("p", { class: "muted hint" },
            this.person ? `Pale spans are guesses by ${take.model}, and solid ones were checked. `
              : "No whole person was found, so there are no actions to check. ",
            take.items?.length > 0 && "Click an item's triangle to go to it. ",
            this.person && this.editsSpans && "Drag across the spans to mark a new action, or drag the handle under a boundary to move it. ",
            take.behind && h("a", { href: link("review/take", { id: take.id, t: take.end, anew: 1 }) }, "Read what has been recorded since.")))),
    ];
  }

  /** The span's actions, or the items, with a switch where there are both. */
  #sidePanel() {
    const { take, person, inspector, itemList } = this, tabs = h("div");
    const choices = [["actions", "Actions"], ["items", `Items (${take.items?.length})`]];
    this.showPanel = (chosen) => {
      inspector.element.hidden = chosen !== "actions";
      if (itemList) itemList.element.hidden = chosen !== "items";
      fill(tabs, itemList && (person ? segmented("What to show", choices, chosen, change) : h("h2", {}, "Items")));
      this.redraw();
    };
    const change = (chosen) => (this.showPanel(chosen), this.timeline.element.focus({ preventScroll: true }));
    this.showPanel(person && (this.item < 0 || this.question) ? "actions" : "items");
    return h("div", { class: "card inspector" }, itemList && tabs, inspector.element, itemList?.element);
  }

  async #readAgain() {
    const warning = "The video is read again, and its people may get other numbers. What was checked is kept: if several are in view at once, see afterwards that it is with the right person.";
    if (this.checked > 0 && !(await ask("Find hands and items?", warning, "Read it again"))) return;
    await this.labels.flush();
    location.hash = link("review/take", { id: this.take.id, anew: 1 });
  }

  #queueBar() {
    const { question, isAnswering, take, person, moment } = this;
    const back = () => (this.player.play(false), this.player.seek(moment), this.timeline.element.focus({ preventScroll: true }));
    return notice("info",
      isAnswering
        ? "What is going on at the red marker? Your answer is for this random moment alone, and changes no label."
        : "The model is unsure here. Confirm its guess, or correct it.",
      h("div", { class: "row" },
        button("Back to it", back, { class: "quiet" }),
        isAnswering && h("a", { class: "button quiet edits", href: link("review/take", { id: take.id, person: person.name, t: moment }) }, "Edit labels"),
        isAnswering && button("Cannot tell", () => question.answer(null), { class: "edits" }),
        !isAnswering && button(["Next", keyCap(COMMANDS.onward)], () => this.goOn(), { "aria-label": "Next" })));
  }
}
