// The config as it is being changed. It outlasts a visit to another page.
const SECTIONS = ["zones", "bins", "procedures", "rules"];

export class Draft {
  selected = null; // a zone or a bin
  changed = () => {}; // is told whether the forms must be made anew

  constructor(setup) {
    this.setup = setup;
    for (const name of SECTIONS) this[name] = structuredClone(setup[name]);
    this.sources = setup.sources.map(({ place }) => place);
    this.record = setup.record;
    this.station = setup.stations[0];
    this.saved = JSON.stringify(this.body);
  }

  get body() {
    const { zones, bins, procedures, rules, sources, record } = this;
    return { revision: this.setup.revision, sources, record, zones, bins, procedures, rules };
  }

  get isChanged() {
    return JSON.stringify(this.body) !== this.saved;
  }

  /** Whether the station that is shown may see things taken and put down. */
  get seesItems() {
    return this.setup.item_sources.includes(this.station);
  }

  /** A section's entries at the station that is shown. */
  here(section) {
    return this[section].filter(({ source }) => source === undefined || source === this.station);
  }

  add(section, stem, fields) {
    const taken = new Set(SECTIONS.flatMap((name) => this[name].map((entry) => entry.name)));
    let number = 1;
    while (taken.has(`${stem}-${number}`)) number++;
    const source = this.setup.stations.length > 1 ? { source: this.station } : {};
    const entry = { name: `${stem}-${number}`, ...source, ...fields };
    this[section].push(entry);
    if (section === "zones" || section === "bins") this.selected = entry;
    this.changed(true);
  }

  remove(section, entry) {
    this[section] = this[section].filter((one) => one !== entry);
    this.changed(true);
  }

  /** An empty value takes the key away. */
  set(entry, key, value) {
    if (value === "" || value === false || value == null) delete entry[key];
    else entry[key] = value;
    this.changed(false);
  }

  /** Steps and rules that name a zone or a bin follow it. */
  rename(section, entry, name) {
    const related = (one) => !entry.source || !one.source || one.source === entry.source;
    const twin = this[section].some((one) => one !== entry && one.name === entry.name && related(one));
    const steps = this.procedures.filter(related).flatMap((one) => one.steps ?? []).flatMap((step) => step.any_order ?? [step]);
    const rules = this.rules.filter(related), [users, key] = section === "bins" ? [[...steps, ...rules], "bin"] : [rules, "zone"];
    for (const user of twin ? [] : users) if (user[key] === entry.name) user[key] = name;
    this.set(entry, "name", name);
  }

  removeSource(source, name) {
    this.sources = this.sources.filter((one) => one !== source);
    for (const section of SECTIONS) this[section] = this[section].filter((entry) => entry.source !== name);
    this.changed(true);
  }
}
