// What a launcher's index.js exports: one object that both host versions accept.
import { server } from "./v1/index.js"
import { setup } from "./v2/index.js"

/** @param {Launcher} launcher */
export const entry = (launcher) => ({
  id: `opencode-${launcher.name}`,
  server: (input, options) => server(launcher, input, options),
  // 1.x calls this too, with a reduced context.
  setup: (ctx) => (ctx.tool ? setup(launcher, ctx) : undefined),
})
