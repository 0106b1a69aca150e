// How a host and its windows, which are separate processes or threads, talk about one plugin.

const anything = { type: "object" }

/** 2.x has rpc. */
export const windowRpc = (launcher) => ({
  id: `opencode-${launcher.name}`,
  methods: { report: { input: anything, output: anything } },
  events: { toast: { schema: anything }, unloading: { schema: anything } },
})

/** 1.x has none, but passes a TUI command to both sides, and a window ignores one that it does not know. */
export function commandChannel(launcher, direction) {
  const prefix = `opencode-${launcher.name}.${direction}:`
  return {
    wrap: (message) => ({
      type: "tui.command.execute",
      properties: { command: prefix + JSON.stringify(message) },
    }),
    unwrap: ({ type, properties }) =>
      type === "tui.command.execute" && properties.command.startsWith(prefix)
        ? JSON.parse(properties.command.slice(prefix.length))
        : undefined,
  }
}
