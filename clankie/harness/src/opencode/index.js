// The plugin's part in OpenCode's server: who the agent is, and a captain's tools.

import { TOOL_SECONDS, settings } from "../plugin/settings.js";

export default {
  id: "clankie",
  /** @param {any} ctx */
  async setup(ctx) {
    // An OpenCode that the agent starts gets the owner's settings, and not this plugin.
    const owners = { OPENCODE_CONFIG_CONTENT: ctx.options.ownersSettings ?? "{}", CLANKIE_PLUGIN: "{}" };
    await ctx.shell.hook("create.before", (/** @type {any} */ shell) => void Object.assign(shell.env, owners));
    if (settings.introduction) {
      const part = { type: "text", text: settings.introduction };
      await ctx.session.hook("context", (/** @type {any} */ request) => void request.system.push(part));
    }
    if (settings.tools) {
      const server = {
        type: "local",
        command: [settings.tools, "mcp"],
        environment: owners,
        codemode: false,
        timeout: { execution: TOOL_SECONDS * 1000 },
      };
      await ctx.mcp.transform((/** @type {any} */ servers) => servers.set("clankie", server));
    }
  },
};
