// Permission requests on 1.x, which has no hook for them: the prompt opens, and we race to answer it.
import { Prompts, isAnswer } from "./prompts.js"
import { neutralRequest } from "./requests.js"
import { isRun } from "./run.js"

const NAMES = new Map([
  ["bash", "shell"],
  ["task", "subagent"],
])

/** Returns the listener for the host's events. */
export function permissions({ client, directory, worktree }, instance, hooks, chain, sessions) {
  const prompts = new Prompts(instance)

  async function reply(id, { verdict, reason }) {
    const body = verdict === "allow" ? { reply: "once" } : { reply: "reject", message: reason || "Denied." }
    return (await client._client.post({ url: `/permission/${id}/reply`, body })).response.ok
  }

  async function asked(event) {
    const { id, sessionID: session, patterns, metadata, tool } = event
    const permission = NAMES.get(event.permission) ?? event.permission
    const call = hooks.seen(session, tool?.callID)
    const request = neutralRequest(
      { id, session, permission, patterns, metadata, diff: metadata?.diff },
      call,
      directory,
      worktree,
    )
    const decided = await chain.once(event, async () => {
      const answer = hooks.standIn(session, tool?.callID)?.(request)
        ? { verdict: "allow" }
        : await chain.decide(request)
      if (isAnswer(answer)) await reply(id, answer)
      return answer
    })
    if (!decided && (await instance.wants("remote")))
      await prompts.ask({ ...request, session_title: (await sessions.info(session)).title }, (answer) =>
        reply(id, answer),
      )
  }

  async function explainRun() {
    if (await instance.wants("remote"))
      instance.sayOnce(
        "`opencode run` on 1.x answers every permission request at once, so nobody was asked. Use `opencode serve`, or 2.x.",
      )
  }

  return async ({ type, properties }) => {
    if (type === "session.idle") prompts.dropped(properties.sessionID)
    else if (type === "permission.replied") await prompts.replied(properties)
    else if (type === "permission.asked" && isRun(process.argv)) await explainRun()
    else if (type === "permission.asked") {
      prompts.opened(properties.id, properties.sessionID)
      await asked(properties)
    }
  }
}
