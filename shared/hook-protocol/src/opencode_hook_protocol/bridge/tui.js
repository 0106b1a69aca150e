// What a launcher's tui.js exports. It runs in a window, and 2.x loads it by itself.
import { windowRpc } from "./window-rpc.js"

export const entry = (launcher) => ({
  id: `opencode-${launcher.name}`,
  setup: (ctx) =>
    // Every window hears every project's events.
    ctx.client.rpc(windowRpc(launcher)).events.on("toast", ({ data, location }) => {
      if (location?.directory === ctx.location?.directory) ctx.ui.toast.show(data)
    }),
})
