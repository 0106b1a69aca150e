// Permission requests and questions on 1.x, which has no hook for them: the dialog opens, and the
// plugins race the person to answer it.
import { isRun } from "../core/run.js"
import { once } from "../core/shared.js"
import { neutral } from "./tools.js"

const UNDER_RUN =
  "`opencode run` on 1.x answers every permission request at once, so nobody was asked. Use `opencode serve`, or 2.x."

/**
 * Returns the listener for the host's events.
 * @param {import("../core/hub.js").Hub} hub
 */
export function followPrompts(hub, client) {
  const { requests, questions } = hub
  const post = async (url, body) => (await client._client.post({ url, body })).response.ok

  async function asked(event) {
    const { id, sessionID: session, patterns, metadata, tool } = event
    if (isRun(process.argv)) return hub.wanting("remote").forEach((member) => void member.sayOnce(UNDER_RUN))
    requests.opened(id, session)
    const facts = {
      id,
      session,
      permission: neutral(event.permission),
      patterns,
      metadata,
      diff: metadata?.diff,
    }
    const request = {
      ...facts,
      ...hub.calls.cause(session, tool?.callID, facts.permission),
      asked_at: Date.now() / 1000,
    }
    const reply = ({ verdict, reason = "" }) =>
      post(
        `/permission/${id}/reply`,
        verdict === "allow" ? { reply: "once" } : { reply: "reject", message: reason || "Denied." },
      )
    const { open } = await once(event, async () => {
      const decision = await hub.decide(request)
      if (decision.answer) await reply(decision.answer)
      return decision
    })
    if (!open || !hub.wanting("remote").length) return
    const [{ title }, root] = await Promise.all([hub.host.info(session), hub.root(session)])
    await requests.ask({ ...request, session_title: title, root_session: root.id }, reply)
  }

  function questioned({ id, sessionID: session, questions: list }) {
    questions.opened(id, session)
    return questions.ask({ id, session, questions: list }, ({ answers }) =>
      post(`/question/${id}/reply`, { answers }),
    )
  }

  return ({ type, properties }) => {
    if (type === "permission.asked") return asked(properties)
    if (type === "permission.replied") return requests.replied(properties)
    if (type === "question.asked") return questioned(properties)
    if (type.startsWith("question."))
      return questions.ended(properties.requestID, type === "question.replied")
  }
}
