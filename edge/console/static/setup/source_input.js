// @ts-check
// The fields that say what a source is and where, for a new one and for one that is corrected.
/** @import { Entry, SourceInput } from "./types.js" */
import { get } from "../lib/api.js";
import { field, fill, h, own, select } from "../lib/dom.js";
import { inputOf } from "./contents.js";
import { tickField } from "./forms.js";

const KINDS = {
  camera: "A network camera",
  webcam: "A webcam",
  realsense: "A RealSense",
  upload: "An uploaded video, played once",
  simulated: "A simulated worker",
};
export const RECORDING = {
  off: "Nothing",
  joints: "Joints only",
  pictures: "Joints and pictures, with heads blurred",
  unblurred: "Joints and pictures, not blurred",
};

/** @type {Record<string, string>[]} The uploads that can be played, as they were last listed. */
let uploads = [];

export async function loadUploads() {
  /** @type {{ takes: typeof uploads }} */
  const { takes } = await get("/api/takes");
  uploads = takes.filter(({ kind, source }) => kind === "upload" && !source);
}

/** @typedef {(key: keyof SourceInput, value: unknown) => void} Setter */

/** @param {Entry} source */
export function describeSource(source) {
  const { kind, where } = inputOf(source);
  const what = kind === "upload" ? "A file, played once" : (own(KINDS, kind) ?? `Of the kind ${source.driver}`);
  return where ? `${what} · ${where}` : what;
}

/**
 * Edits `source.input`, which is made at the first change.
 * @param {Partial<Entry>} source
 * @param {() => void} changed
 */
export function inputFields(source, changed) {
  const details = h("div", { class: "stack" });
  /** @type {Setter} */
  function set(key, value) {
    const { retype = [], [key]: _old, ...kept } = source.input ?? { kind: source.kind };
    const left = retype.filter((/** @type {string} */ one) => one !== key);
    source.input = { ...kept, ...(value !== undefined && { [key]: value }), ...(left.length && { retype: left }) };
    if (Object.keys(source.input).length === 1 && source.input.kind === source.kind) delete source.input;
    changed();
  }
  function showDetails() {
    const input = source.input ?? { kind: source.kind };
    const saved = input.kind === source.kind ? source : {};
    const fields = own({ camera: cameraFields, webcam: webcamField, upload: uploadField }, input.kind);
    fill(details, fields?.(input, saved, set));
  }
  /** @param {string} kind */
  function chooseKind(kind) {
    delete source.input;
    set("kind", kind || source.kind);
    showDetails();
  }
  const isListed = source.kind === undefined || Object.hasOwn(KINDS, source.kind);
  const kinds = [...(isListed ? [] : [["", source.driver]]), ...Object.entries(KINDS)];
  const kind = source.input?.kind ?? (isListed ? source.kind : "");
  showDetails();
  return [field("Kind", select(kinds, kind, chooseKind, { "data-field": "kind" })), details];
}

/** @type {(input: SourceInput, key: keyof SourceInput, set: Setter, attributes?: object) => HTMLInputElement} */
const textInput = (input, key, set, attributes) =>
  h("input", {
    value: input[key],
    maxlength: 2000,
    autocomplete: "off",
    "data-field": key,
    oninput: (/** @type {{ target: HTMLInputElement }} */ { target }) => set(key, target.value || undefined),
    ...attributes,
  });

/**
 * The console shows no more of a saved address than its host, and nothing of its login.
 * @type {(input: SourceInput, saved: Partial<Entry>, set: Setter) => unknown[]}
 */
function cameraFields(input, { where, has_password: hasPassword }, set) {
  const placeholder = hasPassword && "Unchanged";
  const password = textInput(input, "password", set, { type: "password", autocomplete: "new-password", placeholder });
  /** @param {boolean} needsNone */
  function showNone(needsNone) {
    Object.assign(password, { value: "", disabled: needsNone });
    set("password", needsNone ? "" : undefined);
  }
  password.disabled = input.password === "";
  const example = where ? `${where}/… (unchanged)` : "rtsp://192.168.1.20/stream";
  return [
    field("Address", textInput(input, "url", set, { required: !where, placeholder: example })),
    h(
      "div",
      { class: "fields" },
      field("User name", textInput(input, "username", set, { placeholder })),
      field("Password", password),
    ),
    (hasPassword || input.retype || password.disabled) &&
      tickField("It needs no password", password.disabled, showNone),
  ];
}

/** @type {(input: SourceInput, saved: Partial<Entry>, set: Setter) => HTMLElement} */
const webcamField = (input, { where }, set) =>
  field(
    "Its number on the console's machine",
    textInput(input, "number", (key, text) => set(key, text && Number(text)), {
      type: "number",
      min: 0,
      max: 255,
      placeholder: where ? `${where} (unchanged)` : "0",
    }),
  );

/** @type {(input: SourceInput, saved: Partial<Entry>, set: Setter) => HTMLElement} */
function uploadField(input, { where }, set) {
  const choose = (/** @type {string} */ take) => set("take", take || undefined);
  const choice = select([], null, choose, { name: "take", required: !where, "data-field": "take" });
  function offer() {
    const none = { id: "", title: where ? `${where} (unchanged)` : "Bring one under Review first" };
    const offered = where || !uploads.length ? [none, ...uploads] : uploads;
    const chosen = choice.value || input.take;
    fill(
      choice,
      offered.map(({ id, title }) => h("option", { value: id, selected: id === chosen }, title)),
    );
    if (choice.isConnected && choice.value && !chosen) choose(choice.value);
  }
  queueMicrotask(offer); // by when it is in its form
  loadUploads().then(offer);
  return field("Video", choice);
}
