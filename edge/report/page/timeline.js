// The timeline of a report. Python has worked out every figure; this only draws.

const SLIVER = 0.02; // of the window: a visit that is shorter cannot be read in it
const LABEL_WIDTH = 75, PAPER_WIDTH = 680, FINGER = 12; // pixels
const MINUTE = 60, HOUR = 3600, DAY = 86400;
const STEPS = [
  [1, "second"], [5, "5 seconds"], [15, "15 seconds"], [MINUTE, "minute"],
  [5 * MINUTE, "5 minutes"], [15 * MINUTE, "15 minutes"], [HOUR, "hour"], [3 * HOUR, "3 hours"],
  [6 * HOUR, "6 hours"], [DAY, "day"], [2 * DAY, "2 days"], [7 * DAY, "7 days"],
  [14 * DAY, "14 days"], [30 * DAY, "30 days"], [365 * DAY, "365 days"], [3650 * DAY, "10 years"],
];
const BLUE = "#2f86d6", RED = "#d1495b", AMBER = "#e09f1f", FAINT = "#f1f3f5", INK = "#1d232b";

// Each span's start and end in Unix time. A lane's are those from `begin` up to `stop`.
const starts = new Float64Array(data.wait.length), ends = new Float64Array(data.wait.length);
let tick = 0, span = 0;
for (const lane of data.lanes) {
  Object.assign(lane, { begin: span, stop: span + lane.spans, first: Infinity, last: 0 });
  for (; span < lane.stop; span++) {
    starts[span] = data.since + (tick += data.wait[span]) / data.ticks;
    ends[span] = data.since + (tick += data.length[span]) / data.ticks;
    lane.first = Math.min(lane.first, starts[span]);
    lane.last = Math.max(lane.last, ends[span]);
  }
}
// The times of each source's takes, puts and empty reaches.
for (const series of data.handling) {
  let ticks = 0;
  series.times = Float64Array.from(series.waits, (wait) => data.since + (ticks += wait) / data.ticks);
}
const people = tables.find((table) => table.name === "people"); // a row for each lane
const view = { from: 0, to: 0, marked: null }; // `marked` is what a link pointed at

// Time, as the clock of the machine that made the report had it.

const offset = (unix) => data.offsets.findLast(([since], n) => since <= unix || n === 0)[1];
const two = (value) => String(value).padStart(2, "0");
const bases = new Map(data.undated); // a file has no date, so its times count from its first frame

function clock(unix, lane) {
  const base = lane ? bases.get(lane.source) : data.dated ? undefined : data.since;
  if (base === undefined) return new Date((unix + offset(unix)) * 1000).toISOString().slice(0, 19).replace("T", " ");
  const whole = Math.max(Math.floor(unix - base + 0.001), 0);
  return `+${Math.floor(whole / HOUR)}:${two(Math.floor(whole / MINUTE) % 60)}:${two(whole % MINUTE)}`;
}

function lasting(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds), minutes = Math.round(seconds / MINUTE);
  if (whole < HOUR) return `${Math.floor(whole / MINUTE)} min ${two(whole % MINUTE)} s`;
  return `${number(Math.floor(minutes / 60))} h ${two(minutes % 60)} min`;
}

// At most `most` round intervals of the local clock, which cover the window.
function intervals(most, shortest = 1) {
  const needed = Math.max((view.to - view.from) / most, shortest);
  const [width, name] = STEPS.find(([width]) => width >= needed) ?? STEPS.at(-1);
  const shift = offset(view.from), edges = [];
  for (let n = Math.floor((view.from + shift) / width); !(edges.at(-1) > view.to); n++) {
    const edge = n * width - shift;
    edges.push(width > HOUR ? edge + shift - offset(edge) : edge); // a day may have 23 hours
  }
  return { width, name, edges };
}

// Strips: canvases with time across. They hold no text, which paper would stretch.
// `tell` gives the tip for an instant, give or take some seconds.

const stripWidth = () => (printing ? PAPER_WIDTH : Math.max($("axis").clientWidth, 1));

function strip(canvas, width, tell, range = view) {
  const height = Number((canvas.dataset.height ??= canvas.height));
  const scale = printing ? 1 : devicePixelRatio;
  Object.assign(canvas, { width: width * scale, height: height * scale, tell, range });
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  pen.scale(scale, scale);
  const x = (unix) => ((unix - range.from) / (range.to - range.from)) * width;
  const fill = (colour, left, right, top = 0) => {
    pen.fillStyle = colour;
    pen.fillRect(Math.max(left, 0), top, Math.max(right - Math.max(left, 0), 1), height - top);
  };
  return { pen, height, x, fill };
}

function* spansIn({ from, to }, lane) {
  for (let span = lane.begin; span < lane.stop; span++) {
    if (ends[span] >= from && starts[span] <= to) yield span;
  }
}

function tellOf(lane, unix, slack) {
  const near = [...spansIn({ from: unix - slack, to: unix + slack }, lane)];
  const at = near.filter((span) => starts[span] <= unix && unix < ends[span]);
  const told = (at.length ? at.slice(0, 5) : near.slice(0, 1)).map((span) => {
    const zone = data.zones[data.zone[span]], { name } = data.actions[data.action[span]];
    const when = `${clock(starts[span], lane)}, ${lasting(ends[span] - starts[span])}`;
    return `${name}${zone === null ? "" : ` in ${zone}`}\n${when}`;
  });
  return told.join("\n") || `Not in view\n${clock(unix, lane)}`;
}

// Each pixel has its actions stacked by their share of it, so that no zoom hides a short one.
function drawLane(canvas, width, lane, stretched) {
  const range = stretched ? { from: lane.first, to: Math.max(lane.last, lane.first + 0.1) } : view;
  const { pen, height, x, fill } = strip(canvas, width, (...at) => tellOf(lane, ...at), range);
  fill(FAINT, 0, width);
  if (stretched) canvas.parentNode.dataset.date = clock(lane.first, lane);
  const shares = data.actions.map(() => new Float64Array(width)), seen = new Float64Array(width);
  for (const span of spansIn(range, lane)) {
    const left = Math.max(x(starts[span]), 0), right = Math.min(x(ends[span]), width);
    for (let pixel = Math.floor(left); pixel < right; pixel++) {
      const share = Math.min(right, pixel + 1) - Math.max(left, pixel);
      shares[data.action[span]][pixel] += share;
      seen[pixel] += share;
    }
  }
  const tops = new Float64Array(width);
  for (const action of data.order) {
    pen.fillStyle = data.actions[action].colour;
    shares[action].forEach((share, pixel) => {
      if (!share) return;
      pen.fillRect(pixel, tops[pixel], 1, (share / seen[pixel]) * height);
      tops[pixel] += (share / seen[pixel]) * height;
    });
  }
  if (view.marked?.lanes.includes(lane)) {
    const [left, right] = [x(view.marked.from), x(view.marked.to)];
    canvas.closest("tr").className = "marked";
    Object.assign(pen, { strokeStyle: INK, lineWidth: 2 });
    pen.strokeRect(left, 1, Math.max(right - left, 1), height - 2);
  }
}

// Counts in intervals of at least `shortest` seconds. Each of the stacked `parts`, from the bottom
// up, has its `times`, a `colour`, and perhaps a `name` for the tip.
function drawCounts(canvas, width, title, shortest, parts) {
  const { name, edges } = intervals(Math.min(width / 3, 130), shortest);
  const bar = (unix) => edges.findLastIndex((edge) => edge <= unix);
  const counts = edges.map(() => parts.map(() => 0));
  parts.forEach(({ times }, part) => {
    for (const unix of times) if (unix >= edges[0] && unix < edges.at(-1)) counts[bar(unix)][part]++;
  });
  const told = (count, part) => `${number(count)} ${parts[part].name ?? ""}`.trim();
  const tell = (unix) => `${counts[bar(unix)].map(told).join(", ")} in the ${name}\nfrom ${clock(edges[bar(unix)])}`;
  const sum = (some) => some.reduce((total, count) => total + count, 0);
  const { pen, height, x, fill } = strip(canvas, width, tell), most = Math.max(...counts.map(sum), 1);
  const top = (count) => height - (count / most) * (height - 1);
  counts.forEach((own, n) => {
    for (let part = own.length - 1; part >= 0; part--) {
      if (own[part]) fill(parts[part].colour, x(edges[n]), x(edges[n + 1]) - 1, top(sum(own.slice(0, part + 1))));
    }
  });
  pen.fillStyle = "#c9ced6";
  for (const count of [0, most]) pen.fillRect(0, top(count) - 1, width, 1);
  const [heading, scale] = canvas.closest("tr").cells[0].children;
  heading.textContent = `${title} each ${name}`;
  scale.textContent = `up to ${number(most)}`;
}

function* pickTimes(lanes) {
  for (const lane of lanes) {
    for (let span = lane.begin; span < lane.stop; span++) if (data.pick[span]) yield starts[span];
  }
}

function* handlingTimes(what, isShown) {
  for (const series of data.handling) if (series.what === what && isShown(series)) yield* series.times;
}

// `periods` are gaps or alerts, each with its `source`, `start`, `end` and `why`.
function drawPeriods(canvas, width, colour, periods, otherwise) {
  const during = (from, to) => periods.filter(({ start, end }) => end >= from && start <= to);
  const told = ({ source, start, end, why }) => `${source}, ${lasting(end - start)}: ${why}`;
  const tell = (unix, slack) =>
    during(unix - slack, unix + slack).slice(0, 5).map(told).join("\n") || otherwise;
  const { x, fill } = strip(canvas, width, tell);
  fill(FAINT, 0, width);
  for (const { start, end } of during(view.from, view.to)) fill(colour, x(start), x(end));
}

function drawAxis(width) {
  const marks = intervals(width / LABEL_WIDTH);
  $("axis").replaceChildren();
  for (const edge of marks.edges) {
    const [date, time] = clock(edge).split(" "), share = (edge - view.from) / (view.to - view.from);
    const text = !time || time === "00:00:00" ? date : time.slice(0, marks.width < MINUTE ? 8 : 5);
    if (share < 0 || share * width + text.length * 6.5 + 4 > width) continue;
    const label = Object.assign(document.createElement("span"), { textContent: text });
    label.style.left = `${100 * share}%`;
    $("axis").append(label);
  }
}

function drawTimeline() {
  const rows = [...$("people").tBodies[0].rows], width = stripWidth();
  const listed = rows.map((row) => data.lanes[row.querySelector("button").dataset.lane]);
  const found = people?.found().map((row) => data.lanes[row]) ?? [], sources = new Set(found.map((l) => l.source));
  const sliver = (lane) => lane.last - lane.first < SLIVER * (view.to - view.from);
  const stretched = listed.length > 0 && listed.every(sliver);
  rows.forEach((row, n) => drawLane(row.querySelector("canvas"), width, listed[n], stretched));
  drawCounts($("picks"), width, "Picks", 15, [{ times: pickTimes(found), colour: BLUE }]);
  const own = ({ source }) => sources.has(source) || source.toLowerCase().includes(wanted());
  const handled = data.handled.map((part) => ({ ...part, times: handlingTimes(part.what, own) }));
  if ($("handled")) drawCounts($("handled"), width, "Items", 1, handled);
  drawPeriods($("outages"), width, RED, [...data.gaps, ...data.degraded].filter(own), "No gap");
  if ($("raised")) drawPeriods($("raised"), width, AMBER, data.alerts.filter(own), "No alert");
  drawAxis(width);
  $("scale").textContent = stretched ? "Too short for this scale, so each lane is stretched." : "";
  $("window").textContent = `${clock(view.from)} to ${clock(view.to)}`;
}

function show(from, to, marked = view.marked) {
  const length = Math.max(Math.min(to - from, data.until - data.since), 2);
  from = Math.max(Math.min(from, data.until - length), data.since);
  Object.assign(view, { from, to: from + length, marked });
  people ? people.turnTo(0) : drawTimeline();
}

// Shows what a table's link points at, on the page of the timeline that has its lane.
function follow({ start, seconds, source, person }) {
  const from = Number(start), to = from + Number(seconds), margin = Math.max(seconds / 10, 5);
  const lanes = data.lanes.filter((l) => l.source === source && (!person || l.person === person));
  const isMarked = (row) => lanes.includes(data.lanes[row]);
  if (wanted() && !people?.found().some(isMarked)) {
    $("search").value = "";
    $("search").oninput();
  }
  show(from - margin, to + margin, { from, to, lanes });
  const place = Math.max(people?.listed().findIndex(isMarked) ?? 0, 0);
  people?.turnTo(place - (place % people.page));
}

// Controls

const moves = { earlier: [-0.5, -0.5], later: [0.5, 0.5], closer: [0.25, -0.25], wider: [-0.5, 0.5] };
for (const [id, [from, to]] of Object.entries(moves)) {
  $(id).onclick = () => {
    const length = view.to - view.from;
    show(view.from + from * length, view.to + to * length);
  };
}
$("all").onclick = () => show(data.since, data.until, null);
$("search").oninput = () => {
  for (const table of tables) table.first = 0;
  redraw();
};
onclick = ({ target: { dataset } }) => {
  if (dataset.start) follow(dataset);
  if (dataset.lane) show(data.lanes[dataset.lane].first, data.lanes[dataset.lane].last);
};

function redraw() {
  for (const table of tables) table.draw();
  if (!people) drawTimeline();
  $("searched").textContent = wanted() && `Only the rows that match “${$("search").value.trim()}”.`;
}
function setPrinting(now) {
  if (now === printing) return;
  printing = now;
  redraw();
}
onbeforeprint = () => setPrinting(true);
onafterprint = () => setPrinting(false);
matchMedia("print").onchange = ({ matches }) => setPrinting(matches);
onresize = () => printing || drawTimeline();

let pressed = null; // where a drag began
function timeAt(clientX, { from, to } = view) {
  const { left, width } = $("axis").getBoundingClientRect();
  return from + Math.min(Math.max((clientX - left) / width, 0), 1) * (to - from);
}
function tip(text, { clientX, pageY, pointerType }) {
  const { style } = Object.assign($("tip"), { textContent: text, hidden: !text });
  style.left = 0; // so that it has its full width when it is measured
  const { offsetWidth, offsetHeight } = $("tip"), room = document.documentElement.clientWidth;
  style.left = `${Math.max(Math.min(clientX + 12, room - offsetWidth - 4), 4)}px`;
  style.top = `${pointerType === "touch" ? pageY - offsetHeight - 24 : pageY + 16}px`;
}
function tipAt(pointer) {
  const { target, clientX, pointerType } = pointer, reach = pointerType === "touch" ? FINGER : 2;
  const perPixel = target.tell && (target.range.to - target.range.from) / target.clientWidth;
  tip(target.tell?.(timeAt(clientX, target.range), reach * perPixel), pointer);
}
onpointerdown = ({ target, clientX, button }) => {
  pressed = target.range === view && button === 0 ? clientX : null;
};
onpointermove = (pointer) => {
  const dragging = pressed !== null && Math.abs(pointer.clientX - pressed) > FINGER / 2;
  $("drag").hidden = !dragging;
  if (!dragging) return tipAt(pointer);
  const [left, right] = [pressed, pointer.clientX].sort((a, b) => a - b);
  const { top, height } = $("lanes").getBoundingClientRect();
  $("drag").style.cssText = `top:${top}px;height:${height}px;left:${left}px;width:${right - left}px`;
  tip(`${clock(timeAt(left))} to\n${clock(timeAt(right))}`, pointer);
};
// A finger has no hover, so the tip of a tap stays until the next one.
onpointerup = onpointercancel = (pointer) => {
  const dragged = !$("drag").hidden, { type, clientX } = pointer;
  $("drag").hidden = $("tip").hidden = true;
  if (type === "pointerup" && dragged) {
    show(timeAt(Math.min(pressed, clientX)), timeAt(Math.max(pressed, clientX)));
  } else if (type === "pointerup") {
    tipAt(pointer);
  }
  pressed = null;
};

if (people) {
  people.shows = (row) => data.lanes[row].last >= view.from && data.lanes[row].first <= view.to;
  people.drawn = drawTimeline;
}
show(data.since, data.until);
redraw();
document.body.dataset.ready = "";
