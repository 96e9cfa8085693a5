// @ts-check
// A table holds every row, and sorts, searches and saves them all. Only a page of them is drawn.
/** @import { Column, PackedTable } from "./data.js" */
import { Cells, data, isInstant, lanes } from "./data.js";
import { make, page } from "./dom.js";
import { clock, decimal, duration, elapsed, HOUR, metres, number, share } from "./format.js";
import { hasTerm, searchTerms } from "./search.js";
import { showLane, showMoment } from "./timeline.js";

const PAGE_SIZE = 25;
const RANKED_PAGE_SIZE = 10;
const MAX_PRINTED_ROWS = 5000;
const LONG_TEXT = 14; // characters, from which a cell may have to break within a word
const SEARCHED = ["name", "text", "action", "lane"];
/** @type {Record<string, (value: number) => string>} */
const FIGURES = { number, decimal, metres, duration, share };
const alphabet = new Intl.Collator("en", { numeric: true });

/** @param {Column} column */
const classOf = (column) => {
  if (column.format in FIGURES) return "number";
  if (SEARCHED.includes(column.format)) return "name";
  return isInstant(column) ? "when" : column.format;
};

/** @param {string} text */
const csvField = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

/**
 * Lets the browser break a name's line after an underscore.
 * @param {string} text
 */
const breakable = (text) => text.split(/(?<=_)/).flatMap((part, n) => (n ? [make("wbr"), part] : [part]));

export class Table {
  /** @type {Column | null} with none, the rows are in the order in which they came */
  #sortedBy = null;
  #isDescending = false;
  #first = 0;
  /** @type {{ search: string, rows: number[] } | null} */
  #listed = null;

  /**
   * @param {string} name
   * @param {PackedTable} packed
   * @param {HTMLElement} card
   */
  constructor(name, packed, card) {
    this.name = name;
    this.packed = packed;
    this.card = card;
    this.cells = new Cells(packed);
    this.columns = packed.columns.filter((column) => !column.hidden);
    this.pageSize = packed.ranked ? RANKED_PAGE_SIZE : PAGE_SIZE;
    const table = /** @type {HTMLTableElement} */ (this.#part("table"));
    this.headings = this.columns.map((column) => {
      const button = make("button", { onclick: () => this.#sortBy(column) }, column.heading);
      return make("th", { className: classOf(column) }, ...(column.heading ? [button] : []));
    });
    table.createTHead().append(make("tr", {}, ...this.headings));
    this.body = table.createTBody();
    this.#part(".previous").onclick = () => this.#turnTo(this.#first - this.pageSize);
    this.#part(".next").onclick = () => this.#turnTo(this.#first + this.pageSize);
    this.#part(".save").onclick = () => this.#save();
  }

  /** The rows that the search finds, in the order shown. */
  get rows() {
    if (this.#listed?.search !== page.search.value) {
      this.#first = 0;
      this.#listed = { search: page.search.value, rows: this.#sorted(this.#found()) };
    }
    return this.#listed.rows;
  }

  /** Paper has every row, but of a ranked table only those that the screen shows. */
  draw() {
    const { rows, pageSize } = this;
    const isWhole = page.isPrinting && !this.packed.ranked;
    const first = isWhole ? 0 : this.#first;
    const shown = rows.slice(first, first + (isWhole ? MAX_PRINTED_ROWS : pageSize));
    this.body.replaceChildren(
      ...shown.map((row) => make("tr", {}, ...this.columns.map((one) => this.#cell(one, row)))),
    );
    this.headings.forEach((heading, n) => {
      const order = this.#isDescending ? "descending" : "ascending";
      heading.ariaSort = this.columns[n] === this.#sortedBy ? order : null;
    });
    const { noun } = this.packed;
    this.#part(".shown").textContent = rows.length
      ? `${noun} ${number(first + 1)} to ${number(first + shown.length)} of ${number(rows.length)}`
      : `No ${noun.toLowerCase()} match the search`;
    this.#part(".previous").toggleAttribute("disabled", first === 0);
    this.#part(".next").toggleAttribute("disabled", first + pageSize >= rows.length);
    this.#part(".pager").hidden = shown.length === this.packed.rows;
    this.#fit();
  }

  /** @param {string} selector */
  #part(selector) {
    return /** @type {HTMLElement} */ (this.card.querySelector(selector));
  }

  /** Takes the first of page.css's layouts in which no column is out of sight. */
  #fit() {
    const frame = this.#part(".rows");
    for (const layout of ["", "tight", "cards"]) {
      frame.className = `rows ${layout}`;
      if (frame.scrollWidth <= frame.clientWidth) return;
    }
  }

  #found() {
    let rows = Array.from({ length: this.packed.rows }, (_, row) => row);
    const searched = this.packed.columns.filter((column) => SEARCHED.includes(column.format));
    for (const term of searchTerms()) {
      const hits = searched.map((column) => column.texts.map((text) => hasTerm(text, term)));
      rows = rows.filter((row) => searched.some((column, n) => hits[n][column.codes[row]]));
    }
    return rows;
  }

  /**
   * What has no value comes last, whichever way the rest goes.
   * @param {number[]} rows
   */
  #sorted(rows) {
    if (!this.#sortedBy) return rows;
    const { values, codes, texts } = this.#sortedBy;
    const ranks = new Map(texts.toSorted(alphabet.compare).map((text, rank) => [text, rank]));
    const keys = values.length ? values : codes.map((code) => (code ? ranks.get(texts[code]) : null));
    const sign = this.#isDescending ? -1 : 1;
    const valued = rows.filter((row) => keys[row] !== null);
    valued.sort((a, b) => sign * (Number(keys[a]) - Number(keys[b])));
    return valued.concat(rows.filter((row) => keys[row] === null));
  }

  /** @param {Column} column */
  #sortBy(column) {
    this.#isDescending = column === this.#sortedBy ? !this.#isDescending : column.format in FIGURES;
    this.#sortedBy = column;
    this.#listed = null;
    this.draw();
  }

  /** @param {number} first */
  #turnTo(first) {
    this.#first = first;
    this.draw();
  }

  /** @type {(column: Column, row: number) => HTMLElement} */
  #cell(column, row) {
    const cell = make("td", { className: classOf(column) }, ...this.#content(column, row));
    cell.classList.toggle("long", SEARCHED.includes(column.format) && cell.textContent.length >= LONG_TEXT);
    cell.dataset.heading = column.heading;
    return cell;
  }

  /** @type {(column: Column, row: number) => (Node | string)[]} */
  #content(column, row) {
    const text = this.cells.text(column.key, row);
    const value = this.cells.value(column.key, row);
    if (column.format === "spread") return this.#spread(row);
    if (column.format === "lane") return [make("button", { onclick: () => showLane(lanes[row]) }, text)];
    if (column.format === "action") {
      const swatch = make("i", { className: "swatch" });
      swatch.style.background = data.actions.find((action) => action.name === text)?.colour ?? "";
      return [swatch, text];
    }
    if (text || value === null) return breakable(text || "–");
    return [isInstant(column) ? this.#link(column, row, value) : FIGURES[column.format](value)];
  }

  /** @type {(column: Column, row: number, unix: number) => HTMLElement} */
  #link(column, row, unix) {
    const [source, worker, person] = ["source", "worker", "person"].map((key) => this.cells.text(key, row));
    const seconds = column.format === "hour" ? HOUR : (this.cells.value(column.length ?? "", row) ?? 0);
    const from = column.format === "hour" ? unix : Math.max(unix, data.since);
    const onclick = () => {
      showMoment(from, from + seconds, { source, worker, person });
      return false;
    };
    const text = clock(unix, source).slice(0, column.format === "hour" ? -3 : undefined);
    const parts = text.split(" ").flatMap((part) => [" ", make("span", {}, part)]);
    return make("a", { href: "#/timeline", onclick }, ...parts.slice(1));
  }

  /** @param {number} row */
  #spread(row) {
    const [low, middle, high] = ["p10", "median", "p90"].map((key) => this.cells.value(`${key}_seconds`, row));
    if (low === null || middle === null || high === null) return [];
    const longest = this.cells.columns.get("p90_seconds")?.values.reduce((a, b) => Math.max(a ?? 0, b ?? 0)) || 1;
    const [range, median] = [make("i"), make("b")];
    range.style.cssText = `left: ${share(low / longest)}; width: ${share((high - low) / longest)}`;
    median.style.left = share(middle / longest);
    return [make("div", {}, range, median)];
  }

  /**
   * A cell as a spreadsheet can calculate with it: lengths of time, and a file's instants, in seconds.
   * @type {(column: Column, row: number) => string}
   */
  #field(column, row) {
    const code = column.codes[row];
    const value = column.values[row] ?? null;
    if (code) return csvField(column.escaped[code] ?? column.texts[code]);
    if (value === null) return "";
    if (!isInstant(column)) return column.format === "share" ? `${(100 * value).toFixed(2)}%` : String(value);
    const source = this.cells.text("source", row);
    return elapsed(value, source)?.toFixed(2) ?? clock(value, source);
  }

  #save() {
    const columns = this.columns.filter((column) => column.heading);
    const heading = columns.map((column) => csvField(column.heading));
    const lines = this.rows.map((row) => `${columns.map((column) => this.#field(column, row))}\r\n`);
    // Without the mark, Excel takes UTF-8 for its own code page.
    const file = new Blob([`\ufeff${heading}\r\n`, lines.join("")], { type: "text/csv" });
    make("a", { href: URL.createObjectURL(file), download: `${this.name}.csv` }).click();
  }
}
