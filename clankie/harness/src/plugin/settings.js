// What the launch tells the plugin. `Plugin::settings` writes it.

/**
 * @typedef {object} Settings
 * @property {string} [socket] The service's, for a harness that is to be a seat.
 * @property {string} journals
 * @property {string} [introduction] It goes after the owner's own instructions.
 * @property {string} [tools] The program whose `mcp` command serves a captain's tools.
 * @property {any} [own] For one harness's files alone.
 */

/** @type {Settings} */
export const settings = JSON.parse(process.env.CLANKIE_PLUGIN ?? "{}");

/** A captain's `wait` takes as long as the work does. */
export const TOOL_SECONDS = 7 * 24 * 3600;

/** JSON with no half of a surrogate pair, which the service could not read. @param {unknown} value */
export function wellFormed(value) {
  return JSON.stringify(value, (_, it) => (typeof it === "string" ? it.toWellFormed() : it));
}
