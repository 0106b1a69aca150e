// Permission requests on 2.x. Its `evaluate` hook comes before any prompt, and may take its time.
import { randomUUID } from "node:crypto"
import { Prompts, isAnswer } from "./prompts.js"
import { neutralRequest } from "./requests.js"
import { servesStandaloneRun } from "./run.js"
import { shared } from "./shared.js"

// A request has no id until it becomes a prompt.
const keyOf = ({ sessionID, source, action, resources }) =>
  JSON.stringify([sessionID, source?.id, action, resources])

function settle(event, { verdict, reason }) {
  Object.assign(event, verdict === "allow" ? { effect: "allow" } : { effect: "deny", message: reason })
}

export function permissions(ctx, instance, hooks, chain) {
  const { directory } = ctx.location
  const prompts = new Prompts(instance)

  function describe({ sessionID: session, action: permission, resources: patterns, metadata, source }, id) {
    const diff = metadata?.files?.map(({ patch }) => patch).join("\n")
    return neutralRequest(
      { id, session, permission, patterns, metadata, diff },
      hooks.seen(session, source?.id),
      directory,
      directory,
    )
  }

  async function askElsewhere(request, deliver) {
    const { title, location } = await ctx.session.get({ sessionID: request.session })
    if (location.directory !== directory) return void prompts.forget(request.id)
    await prompts.ask({ ...request, session_title: title }, deliver)
  }

  async function decide(event) {
    if ((await hooks.standIn(event.sessionID, event.source?.id)?.(event)) || event.effect !== "ask") return
    const request = describe(event, `held_${randomUUID()}`)
    // An edit that failed asks whether it could read the file, only to word its error.
    if (request.permission === "read" && request.tool === "edit") return
    const answer = await chain.decide(request)
    if (isAnswer(answer)) settle(event, answer)
    else if (answer) shared.localOnly.set(keyOf(event), true)
    else return request
  }

  async function evaluate(event) {
    if (event.effect === "deny") return
    const request = await chain.once(event, () => decide(event))
    if (!request || event.effect !== "ask" || !(await instance.wants("remote"))) return
    // An answer of "always" has the waiting requests evaluated again.
    if ((instance.localPrompt && !servesStandaloneRun()) || shared.localOnly.has(keyOf(event))) return
    prompts.opened(request.id, request.session)
    await askElsewhere({ ...request, held: true }, async (answer) => (settle(event, answer), true))
    if (prompts.forget(request.id)) shared.localOnly.set(keyOf(event), true)
  }

  async function asked(data) {
    prompts.opened(data.id, data.sessionID)
    if (shared.localOnly.has(keyOf(data)) || !(await instance.wants("remote"))) return
    await askElsewhere(describe(data, data.id), async ({ verdict, reason }) => {
      const answer =
        verdict === "allow" ? { decision: "once" } : { decision: "reject", message: reason || "Denied." }
      await ctx.permission.reply({ sessionID: data.sessionID, requestID: data.id, ...answer })
      return true
    })
  }

  async function listen({ type, data, location }) {
    // Every project's events come here, and that of a request which a plugin raised has no location.
    if (type === "permission.asked" && (location?.directory ?? directory) === directory) await asked(data)
    else if (type === "permission.replied") await prompts.replied(data)
    else if (/^session\.execution\.(failed|interrupted)$/.test(type)) prompts.dropped(data.sessionID)
  }

  return { evaluate, listen }
}
