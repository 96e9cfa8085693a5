// Requests to the console. A refusal is thrown as an Error with its `status`; 0 is no answer.
import { defined } from "./dom.js";

/** `renew` resolves once the user has signed in again. */
export const session = { role: null, passwords: false, site: null, renew: null };
export const canEdit = () => session.role === "edit";

const OWN_HEADER = "X-Edge-Console";
const NO_ANSWER = "The console does not answer. Check that it still runs, and the network.";

const refusal = (status, message, { field, why } = {}) => Object.assign(new Error(message), { status, field, why });

export const url = (path, query) => (query ? `${path}?${new URLSearchParams(defined(query))}` : path);

let signingIn = null;

/** Every request that finds the session over waits for one sign-in. */
function signedInAgain() {
  signingIn ??= session.renew().finally(() => (signingIn = null));
  return signingIn;
}

/** A `signal` may be a function that makes one for each try, so that no time limit runs during a sign-in. */
async function request(path, options) {
  const signal = typeof options.signal === "function" ? options.signal() : options.signal;
  let response, answer;
  try {
    response = await fetch(path, { ...options, signal });
    answer = await response.json();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    if (!response || response.ok) throw refusal(0, NO_ANSWER);
  }
  if (response.ok) return answer;
  if (response.status === 401 && session.role && path !== "/api/session") {
    await signedInAgain();
    return request(path, options);
  }
  throw refusal(response.status, answer?.error ?? `The console failed (${response.status}); see its log.`, answer ?? {});
}

export const get = (path, query, signal) => request(url(path, query), { signal });

export function send(method, path, body, signal) {
  const headers = { [OWN_HEADER]: "1", "Content-Type": "application/json" };
  return request(path, { method, headers, signal, body: JSON.stringify(body) });
}

/** Only XMLHttpRequest tells how far an upload has come. */
export function upload(file, progressed, signal) {
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("PUT", url("/api/uploads", { name: file.name }));
    sending.setRequestHeader(OWN_HEADER, "1");
    sending.responseType = "json";
    sending.upload.onprogress = (event) => progressed(event.loaded / event.total);
    sending.onerror = () => reject(refusal(0, "The upload broke off. Check the network and the console's disk."));
    sending.onabort = () => reject(signal.reason);
    sending.onload = () => (sending.status === 200
      ? resolve(sending.response)
      : reject(refusal(sending.status, sending.response?.error ?? `The upload was refused (${sending.status}).`)));
    signal.addEventListener("abort", () => sending.abort());
    sending.send(file);
  });
}

export async function pause(ms, signal) {
  await new Promise((resolve) => setTimeout(resolve, ms));
  signal?.throwIfAborted();
}

export const isUnderWay = (job) => ["waiting", "running"].includes(job?.state);

/** Asks for a job until it is over, and gives it if it went well. */
export async function follow(ask, show, signal) {
  for (;; await pause(300, signal)) {
    const job = await ask();
    if (isUnderWay(job)) show(job);
    else if (job?.state === "done") return job;
    else throw refusal(0, job?.error ?? "It was stopped.");
  }
}
