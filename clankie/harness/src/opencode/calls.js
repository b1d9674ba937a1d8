// Calls to OpenCode's server, which is a child of its TUI.

import { randomBytes } from "node:crypto";

const MOST_TRIES = 3;

/** The call may or may not have reached the server. @param {any} error */
export const isLost = (error) => error?.reason === "Transport";

/**
 * Tries again, since the server closes a connection that has been idle, also as a call sets out on it.
 * @param {(input?: object) => Promise<any>} method @param {object} [input]
 */
export async function call(method, input) {
  /** After this, a refusal may only mean that the call has been carried out. */
  let lost;
  for (let tries = 1; ; tries++) {
    try {
      return await method(input);
    } catch (error) {
      if (!isLost(error)) throw lost ?? error;
      lost = error;
      if (tries < MOST_TRIES) continue;
      // The TUI would wait for ever for a server that has died. A seat that is lost can be resumed.
      if (String(error).includes("ECONNREFUSED")) process.kill(process.pid, "SIGTERM");
      throw error;
    }
  }
}

/** OpenCode takes a prompt once for each id. Its own ids sort by time, and so do these. */
export function promptID() {
  const time = BigInt.asUintN(48, BigInt(Date.now()) << 12n);
  return `msg_${time.toString(16).padStart(12, "0")}${randomBytes(7).toString("hex")}`;
}
