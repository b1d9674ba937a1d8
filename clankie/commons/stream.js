// The event stream. Each event is a whole snapshot, so reconnecting misses nothing.
//
// A browser allows six connections to a host, and a stream holds one for good. So one tab streams,
// and passes what it hears to the others. On a phone that tab could be asleep, so each streams for itself.

import { routes } from "./operations.js";
import { authorization, isDevice, privateName } from "./session.js";

/** @typedef {"live" | "down" | "locked"} Link */
/** @typedef {{link: Link, snapshot?: Api.Snapshot}} News */

const CHANNEL = "clankie.1.stream";
const RETRY_MS = 500;
/** The service says something at least every 15 seconds. */
const SILENCE_MS = 40_000;

/** @param {(news: News) => void} hear */
export function follow(hear) {
  if (isDevice) return void keepListening(hear).then(() => hear({ link: "locked" }));
  const others = new BroadcastChannel(privateName(CHANNEL));
  /** What this tab last passed on, if it is the one that streams. @type {News | undefined} */
  let latest;
  others.onmessage = ({ data }) => {
    if (data !== "hello") hear(data);
    else if (latest) others.postMessage(latest);
  };
  others.postMessage("hello");

  /** @param {News} news */
  const tell = (news) => {
    hear(news);
    others.postMessage((latest = news));
  };
  navigator.locks.request(CHANNEL, async () => {
    await keepListening(tell);
    others.close();
    hear({ link: "locked" });
  });
}

/** Returns when the token is no longer good. @param {(news: News) => void} tell */
async function keepListening(tell) {
  while (await listen(tell).catch(() => true)) {
    tell({ link: "down" });
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/**
 * Reads the stream to its end, and says whether the token is still good.
 * `EventSource` cannot send one.
 * @param {(news: News) => void} tell
 */
async function listen(tell) {
  const stop = new AbortController();
  const watch = () => setTimeout(() => stop.abort(), SILENCE_MS);
  let watchdog = watch();
  if (isDevice) {
    // After a sleep, or on another network, the connection is dead and nothing says so.
    addEventListener("online", () => stop.abort(), { signal: stop.signal });
    document.addEventListener("visibilitychange", () => document.hidden || stop.abort(), { signal: stop.signal });
  }
  try {
    const headers = await authorization(stop.signal);
    if (!headers) return false;
    const response = await fetch(`${routes.StreamFleet.path}?live=true`, { headers, signal: stop.signal });
    if (!response.ok || !response.body) return response.status !== 401;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ;) {
      const { done, value } = await reader.read();
      if (done) return true;
      clearTimeout(watchdog);
      watchdog = watch();
      const lines = (rest + value).split("\n");
      rest = lines.pop() ?? "";
      const data = lines.findLast((line) => line.startsWith("data:"));
      if (data) tell({ link: "live", snapshot: JSON.parse(data.slice("data:".length)) });
    }
  } finally {
    clearTimeout(watchdog);
    stop.abort();
  }
}
