// How the 2.x service and its windows, which are separate processes, talk about one plugin.

export const windowRpc = (launcher) => ({
  id: `opencode-${launcher.name}`,
  methods: {},
  events: { toast: { schema: { type: "object" } } },
})
