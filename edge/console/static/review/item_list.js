// The things that were taken and put down in one recording, as a list to jump from.
import { button, h, redraw } from "../lib/dom.js";
import { percent, position } from "../lib/format.js";
import { CHANGES, itemIcon } from "../lib/items.js";
import { indexAt } from "./spans.js";

const PAGE = 100; // items: those of the playhead's page are listed, and a page to each side

export class ItemList {
  constructor(editor) {
    const items = editor.take.items, taken = items.filter(({ change }) => change === "taken").length;
    Object.assign(this, { editor, items });
    this.list = h("div", { class: "item-list", role: "group", "aria-label": "Items" });
    this.element = h("div", { class: "stack" },
      h("p", { class: "muted" }, items.length ? `${taken} taken, ${items.length - taken} put down` : "Nothing was seen to be taken or put down."),
      this.list);
  }

  draw() {
    const { editor, items, list } = this;
    const latest = editor.isAtItem ? editor.item : indexAt(items, editor.player.t + 0.001, ({ t }) => t);
    const first = Math.max(Math.floor(latest / PAGE) - 1, 0) * PAGE;
    redraw(list, first, () => items.slice(first, first + 3 * PAGE).map((item, index) => this.#row(item, first + index)));
    const [before, now] = [list.querySelector("[aria-current]"), list.children[latest - first]];
    if (before === now) return;
    before?.removeAttribute("aria-current");
    now?.setAttribute("aria-current", "true");
    const isHidden = now && (now.offsetTop < list.scrollTop || now.offsetTop + now.offsetHeight > list.scrollTop + list.clientHeight);
    if (isHidden) list.scrollTop = now.offsetTop - list.clientHeight / 2;
  }

  #row({ change, t, hand, person, confidence }, index) {
    const { editor } = this, facts = [`${hand} hand`, person !== null && `person ${person}`, `${percent(confidence)} sure`];
    const jump = (event) => {
      editor.goToItem(index);
      if (event.detail) editor.timeline.element.focus({ preventScroll: true }); // so that the keys go on working
    };
    return button([itemIcon(change), h("b", {}, CHANGES[change]), h("small", {}, facts.filter(Boolean).join(" · ")),
      h("span", { class: "end" }, position(t - editor.take.start))], jump, { class: "quiet" });
  }
}
