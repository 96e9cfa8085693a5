// The span at the playhead, or the moment that is asked about, and the actions that it can be given.
import { button, h, icon, redraw, swatch } from "../lib/dom.js";
import { duration, percent, position } from "../lib/format.js";
import { COMMANDS, keyCap } from "./commands.js";
import { spanAt } from "./spans.js";

export class Inspector {
  constructor(editor) {
    this.editor = editor;
    this.summary = h("div", { class: "summary", "aria-live": "polite" });
    this.palette = h("div", { class: "palette", role: "group", "aria-label": "Actions" });
    this.input = h("input", {
      placeholder: "Or a new action", "aria-label": "Action", maxlength: 128, autocomplete: "off", autocapitalize: "off",
      onfocus: () => (editor.player.play(false), editor.begin()),
      oninput: () => (editor.begin(), editor.redraw()),
      onblur: () => this.input.value || editor.finish(),
      onkeydown: (event) => event.key === "Escape" && (editor.unmark(), this.leave()),
    });
    const onsubmit = (event) => {
      event.preventDefault();
      this.give(this.input.value.replace(/\p{Cf}/gu, "").trim().replace(/\s+/g, " "));
    };
    this.confirm = button([icon("check"), "Confirm", keyCap(COMMANDS.confirm)],
      () => (editor.confirm(), this.leave()), { class: "primary" });
    this.element = h("div", { class: "stack" }, this.summary,
      h("div", { class: "stack edits" }, this.confirm, this.palette,
        h("form", { class: "row", onsubmit }, this.input, h("button", {}, "Name it"))));
  }

  /** The action that Confirm stands for. */
  get action() {
    const { range, span, question } = this.editor;
    return range ? null : question?.moment.answer ?? span?.[2];
  }

  focus() {
    this.editor.showPanel("actions");
    this.input.focus();
  }

  leave() {
    this.input.value = "";
    this.editor.finish();
    this.editor.timeline.element.focus({ preventScroll: true });
    this.editor.redraw();
  }

  /** Names that differ only in letter case are one action. */
  give(name) {
    if (name) this.editor.name(this.editor.actions.find((one) => one.toLowerCase() === name.toLowerCase()) ?? name);
    this.leave();
  }

  draw() {
    const { editor } = this, { span, range, from, take, person } = editor;
    const current = this.action;
    this.confirm.disabled = !current;
    const typed = this.input.value.toLowerCase();
    const offered = editor.actions.filter((action) => action.toLowerCase().includes(typed));
    redraw(this.palette, [offered, current], () => offered.map((action) =>
      button([swatch(editor.colour(action)), action], () => this.give(action), { "aria-pressed": String(action === current) })));
    redraw(this.summary, [span, range, from, person.name], () => {
      const times = ([start, end]) => h("p", { class: "muted" },
        `Person ${person.name} · from ${position(start - take.start)} for ${duration(end - start)}`);
      const title = (text, colour) => h("div", { class: "action", style: { "--action": colour ?? "var(--accent)" } }, text);
      if (range) return [title("Which action?"), times(range)];
      if (from !== null) return [title("Where does it end?"), h("p", { class: "muted" }, "Move the playhead there, and press Add again.")];
      if (editor.isAnswering) {
        const kind = editor.question.moment.answer ? "Answered" : span?.[3] ? "As labelled" : "A guess";
        return [
          h("div", { class: "row" }, title(current ?? "Which action?", current && editor.colour(current)), current && h("span", { class: "chip end" }, kind)),
          h("p", { class: "muted" }, `Person ${person.name} · at the red marker, ${position(editor.moment - take.start)}`),
        ];
      }
      if (!span) return [title("Not in view", "var(--line)"), h("p", { class: "muted" }, "Click a span on the timeline.")];
      const guess = spanAt(editor.labels.guesses(person.name), (span[0] + span[1]) / 2);
      const sure = guess?.[2] === span[2] ? `, ${percent(guess[3])} sure` : "";
      return [
        h("div", { class: "row" }, title(span[2], editor.colour(span[2])),
          h("span", { class: `chip end ${span[3] ? "good" : ""}` }, span[3] ? "Checked" : `A guess${sure}`)),
        times(span),
      ];
    });
  }
}
