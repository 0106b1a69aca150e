// Tool calls and their results on 2.x.
import { resolve } from "node:path"
import { callOf } from "../core/calls.js"
import { changedParts, joined, textOf } from "../core/results.js"
import { quoted, WRAPPER, wrapperScript } from "../core/wrapper.js"

const call = ({ tool, id, sessionID, input }) => callOf(tool, id, sessionID, input)

function parsed(text) {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

/** How to `read` the text that a call ended with, and how to `apply` a change to it. */
function outcomeOf(event, inScript) {
  const { error, result } = event
  if (event.status === "error") {
    // The model is shown the cause's message where there is a cause, so the new error has none.
    const text = error.error?.message || error.message
    const apply = (change) => {
      event.error = new error.constructor({ message: joined({ text, ...change }), metadata: error.metadata })
    }
    return { read: () => (text === error.message ? text : `${error.message}\n${text}`), apply }
  }
  if (inScript) {
    // A script gets only the output, which is a value where the tool's text was JSON.
    const isText = typeof result.output === "string"
    const apply = (change) => {
      if (isText) result.output = joined({ text: result.output, ...change })
      else if (change.text !== undefined) result.output = parsed(change.text)
    }
    return { read: () => (isText ? result.output : (JSON.stringify(result.output) ?? "")), apply }
  }
  const parts = typeof result.content === "string" ? [{ type: "text", text: result.content }] : result.content
  return {
    read: () => textOf(parts),
    apply: (change) => Object.assign(result, { content: changedParts(parts, change) }),
  }
}

/**
 * @param {import("../core/hub.js").Hub} hub
 * @param {Map<unknown, () => Promise<void>>} preparations What must be done before any call.
 */
export async function hookTools(hub, ctx, preparations) {
  const { calls } = hub

  /** The hook does not say whose shell it is. One that no waiting call explains is the person's. */
  function callBehind({ command, cwd }) {
    const shells = [...calls.open].filter((open) => open.call.kind === "shell")
    const same = shells.filter(({ running }) => running?.command === command)
    const here = ({ running }) =>
      resolve(ctx.location.directory, `${running.workdir ?? ""}`) === resolve(ctx.location.directory, cwd)
    const waiting = (open) => !open.started
    const open = same.filter(waiting).find(here) ?? same.find(waiting) ?? same[0] ?? shells.find(waiting)
    return open && Object.assign(open, { started: true })
  }

  await ctx.tool.hook("execute.before", async (event) => {
    for (const prepare of preparations.values()) await prepare()
    await calls.before(event, call(event), (input) => Object.assign(event, { input }).input)
  })
  await ctx.tool.hook("execute.after", async (event) => {
    const isScript = ({ call }) => call.tool === "execute" && call.id === event.id
    const { read, apply } = outcomeOf(event, event.tool !== "execute" && [...calls.open].some(isScript))
    const change = await calls.after(call(event), event.status === "error", read)
    if (Object.keys(change).length) apply(change)
  })
  await ctx.shell.hook("create.before", async (event) => {
    const { variables, wrapper } = await calls.shell(callBehind(event))
    for (const [name, value] of Object.entries(variables))
      if (value === null) delete event.env[name]
      else event.env[name] = value
    // With a wrapper in its environment, another installation has put the script in place.
    if (!wrapper.length || event.env[WRAPPER]) return
    event.env[WRAPPER] = quoted(wrapper)
    event.shell = wrapperScript(hub.members[0].launcher, event.shell)
  })
}
