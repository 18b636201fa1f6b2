// Talks to the server. The token travels in a header, so no address on the page holds it.

import { h, toast } from "./dom.js";

const KEPT_PICTURES = 80;
const RETRY_MS = 2000;

const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", `/${location.hash}`);
}
const token = () => localStorage.getItem("token") ?? "";

/** Sends "change" events whose detail is "connected", "offline" or "locked". */
export const connection = new EventTarget();
const report = (detail) => connection.dispatchEvent(new CustomEvent("change", { detail }));

async function request(path, options = {}) {
  const headers = { authorization: `Bearer ${token()}`, ...options.headers };
  let response;
  try {
    response = await fetch(`/api${path}`, { ...options, headers });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    report("offline");
    throw new Error("longdesk is not answering.");
  }
  report(response.status === 401 ? "locked" : "connected");
  if (response.ok || response.status === 304) return response;
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export const get = async (path) => (await request(path)).json();

/** Resolves to null if nothing has changed since the answer that carried `tag`. */
export async function getIfChanged(path, tag) {
  const response = await request(path, { headers: tag ? { "if-none-match": tag } : {} });
  if (response.status === 304) return null;
  return { tag: response.headers.get("etag"), value: await response.json() };
}

export async function post(path, body = {}) {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** Wraps an event handler so that its failure is shown. */
export const showingErrors = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    toast(error.message, "bad");
  }
};

export async function download(path, name) {
  // Typed as plain bytes: opened by its blob address, HTML would run as a page of this origin.
  const content = new Blob([await (await request(path)).blob()], { type: "application/octet-stream" });
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const pictures = new Map();

/** Resolves to an address for an <img>. The least recently used pictures are let go. */
export function picture(runId, digest) {
  const fetched = async () => URL.createObjectURL(await (await request(`/runs/${runId}/images/${digest}`)).blob());
  const address = pictures.get(digest) ?? fetched();
  pictures.delete(digest);
  pictures.set(digest, address);
  address.catch(() => pictures.delete(digest));
  if (pictures.size > KEPT_PICTURES) {
    const [oldest, unused] = pictures.entries().next().value;
    pictures.delete(oldest);
    unused.then(URL.revokeObjectURL);
  }
  return address;
}

export function socket(path, query = {}) {
  return new WebSocket(`ws://${location.host}/api${path}?${new URLSearchParams({ ...query, token: token() })}`);
}

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Calls `heard(kinds)` for the events after `seq`, across lost connections, until aborted. */
export async function follow(runId, seq, signal, heard) {
  while (!signal.aborted) {
    const changes = socket(`/runs/${runId}/changes`, { after: seq });
    const hangUp = () => changes.close();
    signal.addEventListener("abort", hangUp);
    changes.onmessage = async ({ data }) => {
      const news = JSON.parse(data);
      seq = news.seq || seq;
      await heard(news.kinds);
      if (news.kinds.includes("closing")) hangUp();
    };
    await new Promise((resolve) => (changes.onclose = resolve));
    signal.removeEventListener("abort", hangUp);
    await pause(RETRY_MS);
  }
}

/** Returns a trigger for `work`. Triggers that come while it runs add up to one further run. */
export function coalesced(work, restMs = 100) {
  let busy = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (busy) return;
    busy = true;
    while (wanted) {
      wanted = false;
      await work().catch((error) => console.warn(error));
      await pause(restMs);
    }
    busy = false;
  };
}
