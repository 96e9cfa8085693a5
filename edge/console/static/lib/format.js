// Numbers, times and messages as people read them.
const pad = (number) => String(number).padStart(2, "0");

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export const round = (value, places = 2) => Number(value.toFixed(places));

export function duration(seconds) {
  if (seconds < 99.95) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(Math.round(seconds) / 60);
  if (minutes < 60) return `${minutes} min ${pad(Math.round(seconds) % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${pad(minutes % 60)} min`;
}

/** A place in a recording, as 1:05.3. */
export function position(seconds, places = 1) {
  const whole = round(Math.max(seconds, 0), places), minutes = Math.floor(whole / 60);
  const rest = (whole % 60).toFixed(places).padStart(places ? places + 3 : 2, "0");
  return minutes < 60 ? `${minutes}:${rest}` : `${Math.floor(minutes / 60)}:${pad(minutes % 60)}:${rest}`;
}

export function clock(unix) {
  const date = new Date(unix * 1000), today = date.toDateString() === new Date().toDateString();
  const day = today ? "" : `${date.toLocaleDateString([], { day: "numeric", month: "short" })}, `;
  return `${day}${pad(date.getHours())}:${pad(date.getMinutes())}:${pad(date.getSeconds())}`;
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export const count = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;

export const listed = (names) => new Intl.ListFormat("en-GB").format(names);

/** A first word that may be a name or a path keeps its case. */
export const sentence = (text) =>
  text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase()) + (/[.?!]$/.test(text) ? "" : ".");

export const toUnix = (local) => (local ? new Date(local).getTime() / 1000 : null);

export const toLocal = (date) =>
  new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
