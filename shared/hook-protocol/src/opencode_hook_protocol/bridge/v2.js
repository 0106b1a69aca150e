// The adapter for OpenCode 2.x.
import { after, amended, before, toolbox } from "./calls.js"
import { Instance } from "./instance.js"
import { windowRpc } from "./window-rpc.js"

const REMEMBERED_SESSIONS = 1000

const dialect = {
  tools: new Map(["shell", "read", "edit", "write", "patch", "grep", "glob"].map((name) => [name, name])),
  arguments: new Map(),
}

function amend(event, amendment) {
  if (event.status === "error") {
    // The model is shown the cause's message where there is a cause, so the new error has none.
    const { message, error: cause, metadata } = event.error
    event.error = new event.error.constructor({ message: amended(amendment, cause?.message || message), metadata })
    return
  }
  const { content } = event.result
  const part = (text) => (text ? [{ type: "text", text }] : [])
  event.result.content =
    typeof content === "string"
      ? amended(amendment, content)
      : [...part(amendment.prefix), ...content, ...part(amendment.suffix)]
}

export async function setup(launcher, ctx) {
  const toolboxes = new Map()
  const windows = await ctx.rpc.register(windowRpc(launcher), {})
  const host = {
    dialect,
    tools: (session) => toolboxes.get(session),
    toast: (toast) => windows.events.emit("toast", toast),
  }
  const instance = new Instance(launcher, ctx.location.directory, ctx.options, host)
  const call = ({ tool, id, sessionID, input }) => ({ tool, id, session: sessionID, input })

  await ctx.session.hook("context", ({ sessionID, tools }) => {
    const schemas = Object.entries(tools).map(([name, tool]) => [name, tool.input])
    toolboxes.delete(sessionID)
    toolboxes.set(sessionID, toolbox(dialect, schemas))
    if (toolboxes.size > REMEMBERED_SESSIONS) toolboxes.delete(toolboxes.keys().next().value)
    instance.seen()
  })
  await ctx.tool.hook("execute.before", (event) => before(instance, host, call(event)))
  await ctx.tool.hook("execute.after", async (event) => {
    const amendment = await after(instance, host, call(event))
    if (amendment) amend(event, amendment)
  })
  return () => instance.stop()
}
