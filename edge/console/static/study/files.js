// @ts-check
// A study's report and tables, as files. They are written when asked for, and an edit withdraws them.
/** @import { StudyStore } from "./store.js" */
import { canEdit, isUnderWay } from "../lib/api.js";
import { button, h, redraw } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { notice, progressBar } from "../lib/states.js";

export class StudyFiles {
  #body = h("div", { class: "body stack" });
  element = h("section", { class: "card", "aria-label": "Files" }, h("header", {}, h("h2", {}, "Files")), this.#body);

  /** @param {StudyStore} store */
  constructor(store) {
    this.store = store;
    this.progress = progressBar(canEdit() && (() => store.post("cancel")));
  }

  show() {
    const { store } = this;
    const { writing } = store.saved;
    const files = store.unsent.length ? [] : store.saved.files;
    if (isUnderWay(writing)) this.progress.show(writing);
    redraw(this.#body, [files, isUnderWay(writing), writing?.error], () => {
      if (files.length) return [this.#links(files), writing?.notes.map((note) => notice("warn", sentence(note)))];
      if (isUnderWay(writing)) return this.progress;
      const about = "The report as one page that can be sent on, and each of its tables as CSV.";
      return [
        writing?.error && h("p", { class: "fault", role: "alert" }, sentence(writing.error)),
        h(
          "div",
          { class: "row" },
          button("Write the files", () => store.flush().then(() => store.post("files"))),
          h("span", { class: "muted" }, about),
        ),
      ];
    });
  }

  /** @param {string[]} files */
  #links(files) {
    /** @param {string} name */
    const link = (name) =>
      h("a", { class: "button", href: `${this.store.url}/files/${encodeURIComponent(name)}`, download: name }, name);
    const ofKind = (/** @type {string} */ suffix) => files.filter((name) => name.endsWith(suffix));
    return h("div", { class: "row" }, [".html", ".csv", "template.json"].flatMap(ofKind).map(link));
  }
}
