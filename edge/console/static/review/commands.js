// What can be done in the editor. The buttons, the keys and their help all come from this table.
import { canEdit } from "../lib/api.js";
import { h, table } from "../lib/dom.js";
import { ask } from "../lib/states.js";
import * as spans from "./spans.js";

const step = (seconds) => ({ player }) => (player.play(false), player.seek(player.t + seconds));
const onSpan = (edit) => (editor) => editor.span && editor.change(edit(editor.lane, editor.span));

function split(editor) {
  const { lane, player: { t } } = editor, span = spans.spanAt(lane, t);
  if (span) editor.change(spans.split(lane, span, t));
}

function toBoundary(editor) {
  const from = spans.nearestBoundary(editor.lane, editor.player.t);
  if (from !== undefined) editor.change(spans.moveBoundary(editor.lane, from, editor.player.t, editor.person));
}

export const COMMANDS = {
  play: { key: " ", shown: "Space", help: "Play or pause", run: ({ player }) => player.play() },
  earlier: { key: "ArrowLeft", shown: "←", help: "Back a tenth of a second", run: step(-0.1) },
  later: { key: "ArrowRight", shown: "→", help: "On a tenth of a second", run: step(0.1) },
  farEarlier: { key: "Shift+ArrowLeft", shown: "Shift ←", help: "Back a second", run: step(-1) },
  farLater: { key: "Shift+ArrowRight", shown: "Shift →", help: "On a second", run: step(1) },
  previous: { key: ",", help: "The span before", run: (editor) => editor.stepSpan(-1) },
  next: { key: ".", help: "The next span", run: (editor) => editor.stepSpan(1) },
  previousItem: { key: "[", needs: "items", help: "The item before", run: (editor) => editor.stepItem(-1) },
  nextItem: { key: "]", needs: "items", help: "The next item", run: (editor) => editor.stepItem(1) },
  above: { key: "ArrowUp", shown: "↑", needs: "people", help: "The person before", run: (editor) => editor.stepPerson(-1) },
  below: { key: "ArrowDown", shown: "↓", needs: "people", help: "The next person", run: (editor) => editor.stepPerson(1) },
  closer: { key: "+", help: "Zoom in", run: ({ timeline }) => timeline.zoom(0.5) },
  further: { key: "-", help: "Zoom out", run: ({ timeline }) => timeline.zoom(2) },
  confirm: { key: "Enter", edits: true, answers: true, help: "Confirm the span, and go to the next", run: (editor) => editor.confirm() },
  rename: { key: "r", edits: true, answers: true, help: "Type its action", run: ({ inspector }) => inspector.focus() },
  split: { key: "s", edits: true, label: "Split", help: "Split it at the playhead", run: split },
  merge: { key: "m", edits: true, label: "Merge", help: "Merge the next span into it", run: onSpan(spans.mergeWithNext) },
  boundary: { key: "b", edits: true, label: "Boundary", help: "Move the nearest boundary to the playhead", run: toBoundary },
  add: { key: "a", edits: true, label: "Add", help: "Add an action: once at its start, and again at its end", run: (editor) => editor.add() },
  reset: { key: "Delete", shown: "Del", edits: true, label: "Reset", help: "Go back to the model's guess", run: onSpan(spans.remove) },
  cancel: { key: "Escape", shown: "Esc", help: "Drop the stretch that is marked", run: (editor) => editor.unmark() },
  undo: { key: "Ctrl+z", shown: "Ctrl Z", edits: true, help: "Undo", run: (editor) => editor.reveal(editor.labels.undo()) },
  redo: { key: "Ctrl+Shift+z", shown: "Ctrl Shift Z", edits: true, help: "Redo", run: (editor) => editor.reveal(editor.labels.redo()) },
  onward: { key: "n", help: "The queue's next moment", run: (editor) => editor.goOn() },
  help: { key: "?", help: "This list", run: showKeys },
};
const ALIASES = { Backspace: "Delete", "=": "+", "Ctrl+y": "Ctrl+Shift+z" };

/** A command `needs` the take to have people or items, and every edit needs people. In the sample, only one that `answers` edits. */
export function isOffered({ take, isAnswering }, { edits, answers, needs = edits && "people" }) {
  return (!needs || take[needs]?.length > 0) && !(isAnswering && edits && !answers);
}

export const keyCap = ({ key, shown }) => h("kbd", {}, shown ?? key.replace(/^.$/, (letter) => letter.toUpperCase()));

function showKeys() {
  ask("Keys", table(["Key", "Does"], Object.values(COMMANDS).map((command) => [keyCap(command), command.help])), "Close");
}

export function onKey(editor, event) {
  const { target } = event, isBracket = ["[", "]"].includes(event.key); // which many keyboards type with Alt or AltGr
  const control = (event.ctrlKey && !(isBracket && event.altKey)) || event.metaKey;
  if (target.closest("input, select, dialog") || (event.altKey && !isBracket)) return;
  if (["Enter", " "].includes(event.key) && target.closest("button, a")) return;
  const plain = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const name = `${control ? "Ctrl+" : ""}${event.shiftKey && (control || plain.length > 1) ? "Shift+" : ""}${plain}`;
  const command = Object.values(COMMANDS).find(({ key }) => key === (ALIASES[name] ?? name));
  if (!command || !isOffered(editor, command) || (command.edits && !canEdit())) return;
  event.preventDefault();
  if (!event.repeat || command !== COMMANDS.confirm) command.run(editor); // a held key would confirm what nobody saw
}
