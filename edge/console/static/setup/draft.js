// @ts-check
// The config as it is being changed.
/** @import { Conflict, Contents, Entry, Part, Setup, SourceInput } from "./types.js" */
import { newId } from "../lib/edit_store.js";
import {
  contentsOf,
  copyOf,
  meet,
  nameIn,
  newIdentity,
  PARTS,
  referencesIn,
  SECTIONS,
  signature,
  singleSteps,
} from "./contents.js";
import { copyKeys, merge, valuesOf } from "./merge.js";

export class Draft {
  /** @type {Entry | null} a zone or a bin */
  selected = null;
  /** @type {(anew: boolean, tab?: string) => void} is told whether the forms must be made anew */
  changed = () => {};

  /**
   * @param {Setup} setup
   * @param {Contents} base what the file holds
   * @param {Contents} contents
   * @param {Conflict[]} conflicts
   */
  constructor(setup, base = contentsOf(setup), contents = copyOf(base), conflicts = []) {
    this.setup = setup;
    this.base = base;
    this.contents = contents;
    this.conflicts = conflicts;
    /** The key of the station that is shown. */
    this.station = this.stations[0];
  }

  get isChanged() {
    return PARTS.some((part) => signature(this.contents[part]) !== signature(this.base[part]));
  }

  /** The keys of the stations as they will be, and of any that is gone and has left entries behind. */
  get stations() {
    const { sources } = this.contents;
    const removed = new Set(this.base.sources.filter(({ id }) => !this.find("sources", id)).map(({ key }) => key));
    const keys = [
      ...this.setup.stations.filter((key) => !removed.has(key)),
      ...sources.filter(({ place }) => place === undefined).map(({ key }) => key),
      ...SECTIONS.flatMap((part) => this.contents[part].flatMap(({ source }) => source ?? [])),
    ];
    return [...new Set(keys)];
  }

  /** Whether the station that is shown may see things taken and put down. */
  get seesItems() {
    return this.setup.item_sources.includes(this.station);
  }

  /** @type {(part: Part, id: string | null) => Entry | undefined} */
  find = (part, id) => this.contents[part].find((entry) => entry.id === id);

  /** @type {(part: Part, id: string) => Entry | undefined} */
  findSaved = (part, id) => this.base[part].find((entry) => entry.id === id);

  /** @type {(part: Part, key: string) => string} The name that a reference stands for. */
  nameOf = (part, key) => this.contents[part].find((entry) => entry.key === key)?.name ?? nameIn(key);

  /** @type {(part: Part) => Entry[]} A section's entries at the station that is shown. */
  here = (part) => this.contents[part].filter(({ source }) => !source || source === this.station);

  /** @type {(key: string) => Entry[]} */
  entriesOf = (key) => SECTIONS.flatMap((part) => this.contents[part].filter(({ source }) => source === key));

  /**
   * @param {Part} part
   * @param {string} stem of its name
   * @param {object} fields
   */
  add(part, stem, fields) {
    const taken = new Set(SECTIONS.flatMap((one) => this.contents[one].map(({ name }) => name)));
    let number = 1;
    while (taken.has(`${stem}-${number}`)) number++;
    const entry = { ...newIdentity(`${stem}-${number}`), source: this.station, ...fields };
    this.contents[part].push(entry);
    if (part === "zones" || part === "bins") this.selected = entry;
    this.changed(true);
  }

  /** @type {(name: string, input: SourceInput) => void} */
  addSource(name, input) {
    this.contents.sources.push({ ...newIdentity(name), input });
    this.changed(true);
  }

  /** @type {(part: Part, entry: Entry) => void} A source takes its own entries along. */
  remove(part, entry) {
    const gone = new Set([entry, ...(part === "sources" ? this.entriesOf(entry.key) : [])]);
    for (const one of PARTS) this.contents[one] = this.contents[one].filter((own) => !gone.has(own));
    this.changed(true);
  }

  /** @type {(target: Record<string, any>, key: string, value: unknown) => void} An empty value takes the key away. */
  set(target, key, value) {
    if (value === "" || value === false || value == null) delete target[key];
    else target[key] = value;
    this.changed(false);
  }

  /**
   * Turns an entry that is at every station into a copy for each at which it could be followed.
   * Returns that of the station that is shown, if it has one.
   * @param {Part} part
   * @param {Entry} entry
   */
  unshare(part, entry) {
    const references = referencesIn(this.contents)(entry);
    const needsItems = [entry, ...singleSteps(entry)].some(({ item }) => item);
    const stations = this.stations.filter(
      (source) =>
        references.every(({ targets }) => targets.some((target) => meet(target, { ...entry, source }))) &&
        (!needsItems || this.setup.item_sources.includes(source)),
    );
    // The entry itself, with its comments, goes to another station, since the one here may be removed next.
    const [first = this.station, ...others] = stations.sort(
      (one, other) => +(one === this.station) - +(other === this.station),
    );
    const copies = others.map((source) => ({
      ...structuredClone(entry),
      id: newId(),
      place: undefined,
      source,
    }));
    entry.source = first;
    this.contents[part].push(...copies);
    return [entry, ...copies].find(({ source }) => source === this.station);
  }

  /**
   * An entry at every station needs its zones and bins to have one name at all of them.
   * Unshares, and returns, those for which renaming has ended that.
   */
  unshareDiverged() {
    const references = referencesIn(this.contents);
    /** @type {(entry: Entry) => boolean} */
    const hasDiverged = (entry) =>
      references(entry).some(({ targets }) =>
        targets.some((one) => targets.some((other) => !meet(one, other) && one.name !== other.name)),
      );
    return SECTIONS.flatMap((part) => {
      const diverged = this.contents[part].filter((entry) => !entry.source && hasDiverged(entry));
      for (const entry of diverged) this.unshare(part, entry);
      return diverged;
    });
  }

  discard() {
    this.contents = copyOf(this.base);
    this.conflicts = [];
    this.changed(true);
  }

  /**
   * Carries the changes over to the config as it is now.
   * @param {Setup} setup
   * @param {Contents} since the contents from which they count, which after a save are those that were sent
   */
  rebase(setup, since = this.base) {
    const shown = this.contents.sources.find(({ key }) => key === this.station);
    const theirs = contentsOf(setup);
    const conflicts = [...this.conflicts, ...merge(since, this.contents, theirs)];
    this.conflicts = [...new Map(conflicts.map((one) => [signature(one, []), one])).values()];
    this.setup = setup;
    this.base = theirs;
    this.station = shown?.key ?? this.station;
    this.changed(true);
  }

  /** The conflicts in which the two sides still differ. */
  get openConflicts() {
    return this.conflicts.filter(({ part, id, keys }) => {
      const [mine, theirs] = [this.find(part, id), this.findSaved(part, id)];
      return mine && theirs ? valuesOf(mine, keys) !== valuesOf(theirs, keys) : mine !== theirs;
    });
  }

  /** @param {Conflict} conflict */
  keepMine(conflict) {
    this.conflicts = this.conflicts.filter((one) => one !== conflict);
    this.changed(true);
  }

  /** @param {Conflict} conflict */
  keepTheirs(conflict) {
    const { part, id, keys } = conflict;
    const [mine, theirs] = [this.find(part, id), this.findSaved(part, id)];
    if (mine && theirs) copyKeys(theirs, mine, keys);
    else if (mine) this.remove(part, mine);
    else if (theirs) this.#putBack((entry) => entry === theirs || (part === "sources" && entry.source === theirs.key));
    this.keepMine(conflict);
  }

  /** @param {(entry: Entry) => boolean} isWanted */
  #putBack(isWanted) {
    for (const part of PARTS) {
      const missing = this.base[part].filter((entry) => isWanted(entry) && !this.find(part, entry.id));
      const all = [...this.contents[part], ...structuredClone(missing)];
      this.contents[part] = all.sort((one, other) => (one.place ?? all.length) - (other.place ?? all.length));
    }
  }
}
