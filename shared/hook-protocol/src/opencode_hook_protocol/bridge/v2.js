// The adapter for OpenCode 2.x.
import { homedir } from "node:os"
import { relative, resolve } from "node:path"
import { toolbox } from "./calls.js"
import { Chain } from "./chain.js"
import { Instance } from "./instance.js"
import { Presence } from "./presence.js"
import { Recent } from "./recent.js"
import { contains, judge } from "./rules.js"
import { ToolHooks, amended } from "./tool-hooks.js"
import { askOutside } from "./v2-directories.js"
import { permissions } from "./v2-permissions.js"
import { standIn } from "./v2-redirect.js"
import { Sessions } from "./v2-sessions.js"
import { windowRpc } from "./window-rpc.js"

const EVENTS = [
  "permission.asked",
  "permission.replied",
  "session.tool.failed",
  "session.deleted",
  "session.execution.succeeded",
  "session.execution.failed",
  "session.execution.interrupted",
]

const dialect = {
  tools: new Map(["shell", "read", "edit", "write", "patch", "grep", "glob"].map((name) => [name, name])),
  path: "path",
  locate: (directory, path) => resolve(directory, path.replace(/^~(?=\/|$)/, homedir)),
}

function amend(event, amendment) {
  if (event.status === "error") {
    // The model is shown the cause's message where there is a cause, so the new error has none.
    const { message, error: cause, metadata } = event.error
    event.error = new event.error.constructor({
      message: amended(amendment, cause?.message || message),
      metadata,
    })
    return
  }
  const { content } = event.result
  const part = (text) => (text ? [{ type: "text", text }] : [])
  event.result.content =
    typeof content === "string"
      ? amended(amendment, content)
      : [...part(amendment.prefix), ...content, ...part(amendment.suffix)]
}

async function rulesOf(ctx, { session, agent }) {
  const [{ data }, { permissions = [] }] = await Promise.all([
    ctx.agent.get({ agentID: agent }),
    ctx.session.get({ sessionID: session }),
  ])
  const rules = [...data.permissions, ...permissions]
  return rules.map(({ action, resource, effect }) => ({
    permission: action,
    pattern: resource,
    action: effect,
  }))
}

export async function setup(launcher, ctx) {
  const { directory, project, workspaceID } = ctx.location
  const inside = (path) =>
    contains(directory, path) || (project.directory !== "/" && contains(project.directory, path))
  const place = { inside, resource: (path) => (inside(path) ? relative(directory, path) || "." : path) }
  const toolboxes = new Recent(1000)
  const sessions = new Sessions(ctx)
  const host = {
    dialect,
    directory,
    redirect(_, pairs) {
      watch()
      return standIn(ctx, place, pairs)
    },
    tools: (session) => toolboxes.get(session),
    toast: (toast) => windows.events.emit("toast", toast),
    answers: {
      rule: async ({ session, call, path, access }) =>
        judge(await rulesOf(ctx, hooks.seen(session, call)), place, path, access),
      send: (message) => sessions.send(message, launcher.name),
      authors: ({ session }) => sessions.authors(session),
    },
  }
  const instance = new Instance(launcher, directory, ctx.options, host)
  const hooks = new ToolHooks(instance, host)
  const chain = new Chain(`${workspaceID} ${directory}`, instance)
  const presence = new Presence(instance, sessions)
  const report = async (message) => ({ text: (await presence.window(message)) ?? "" })
  const windows = await ctx.rpc.register(windowRpc(launcher), { report })
  const { topics, tools, commands } = await instance.offers()
  const call = ({ tool, id, sessionID, agent, input }) => ({ tool, id, session: sessionID, agent, input })

  const requests = permissions(ctx, instance, hooks, chain)

  let watching = false
  async function watch() {
    if (watching) return
    watching = true
    for await (const event of ctx.event.subscribe({ types: EVENTS })) {
      // A call that is rejected, interrupted or blocked by another plugin gets no `execute.after`.
      if (event.type.startsWith("session.")) hooks.abandon(event.data.sessionID, event.data.id)
      if (event.type.startsWith("session.execution.")) presence.note(event.data.sessionID, { busy: false })
      if (event.type === "session.deleted") presence.forget(event.data.sessionID)
      requests.listen(event).catch((error) => instance.log(`could not handle ${event.type}: ${error}`))
    }
  }

  let narrowed
  async function narrow() {
    if (!(await instance.wants("directories"))) return
    if (await instance.ask("directories", { as_patterns: false })) await askOutside(ctx)
  }

  if (tools.length)
    await ctx.tool.transform((registry) => {
      for (const { name, description, schema } of tools) {
        const execute = async (input, { sessionID }) => ({
          content: await instance.runTool(name, input, (await sessions.root(sessionID)).id),
        })
        registry.add({ name, description, input: schema, options: { codemode: false }, execute })
      }
    })
  if (commands.length)
    await ctx.command.transform((registry) => {
      for (const { name, description } of commands) {
        const execute = async ({ sessionID, prompt }) =>
          sessions.show(sessionID, await presence.command(name, prompt.text, sessionID))
        registry.add({ name, description, execute })
      }
    })
  await ctx.session.hook("prompt", ({ sessionID, metadata }) => {
    if (!metadata?.plugin) presence.note(sessionID, { typed_at: Date.now() / 1000 })
  })
  await ctx.session.hook("context", ({ sessionID, tools }) => {
    toolboxes.set(
      sessionID,
      toolbox(
        dialect,
        Object.entries(tools).map(([name, tool]) => [name, tool.input]),
      ),
    )
    presence.note(sessionID, { busy: true })
    instance.seen()
  })
  await ctx.tool.hook("execute.before", async (event) => {
    await (narrowed ??= narrow().catch((error) => {
      narrowed = undefined // this call is refused, and the next one tries again
      throw error
    }))
    event.input = (await hooks.before(call(event))) ?? event.input
  })
  await ctx.tool.hook("execute.after", async (event) => {
    const amendment = await hooks.after(call(event), event.status === "error")
    if (amendment) amend(event, amendment)
  })
  await ctx.shell.hook("create.before", async ({ env }) => {
    await instance.ready
    for (const name of instance.hiddenVariables) delete env[name]
  })
  await ctx.permission.hook("evaluate", requests.evaluate)
  if (topics.includes("remote") || topics.includes("event.presence")) watch()
  return () => {
    chain.leave()
    instance.stop()
    return windows.events.emit("unloading", {}).catch(() => {})
  }
}
