// A plugin's deny among parallel calls on 1.x. The host rejects the session's other requests with no
// message, and such a reject ends the turn.
import { Recent } from "../core/recent.js"
import { inGeneration } from "../core/shared.js"

export const CUT_SHORT =
  "One of several parallel calls was denied. OpenCode 1.x then rejects the others and ends the turn."
export const CARRY_ON =
  "One of your parallel calls was denied, and its result says why. The calls that were rejected with " +
  "no reason were only cancelled along with it. Go on with the task, and make those again if you need them."

/** The requests that a plugin of any installation has denied, or is about to. */
const denied = inGeneration("denied", new Recent(1000))

export class Denials {
  /** What is known of each session's current step. */
  #steps = new Recent(1000)

  #step(session) {
    if (!this.#steps.has(session))
      this.#steps.set(session, {
        /** The ids of the calls that have not ended. */
        calls: new Set(),
        /** The open requests, by id, each with the id of its call. */
        requests: new Map(),
        /** A deny has taken other requests with it. */
        cut: false,
        /** The person, or the run, has said no. That end is meant. */
        stopped: false,
        changed: Promise.withResolvers(),
      })
    return this.#steps.get(session)
  }

  listen({ type, properties: { id, sessionID, requestID, reply, tool, part } }) {
    if (type === "permission.asked") this.#step(sessionID).requests.set(id, tool?.callID)
    else if (type === "permission.replied") replied(this.#step(sessionID), requestID, reply)
    else if (type === "question.rejected") this.#step(sessionID).stopped = true
    else if (type === "message.part.updated" && part.type === "tool") called(this.#step(part.sessionID), part)
  }

  /**
   * Call this before a plugin's deny is sent. With `patiently`, it waits until there is nothing left
   * for the deny to cut short, which is safe only where no dialog could allow the request meanwhile.
   */
  async denying(id, session, patiently) {
    denied.set(id, true)
    const step = this.#step(session)
    wake(step)
    while (patiently && step.requests.has(id) && !onlyDenied(step)) await step.changed.promise
  }

  /** Starts afresh, as a step begins or the turn ends. Returns whether a deny alone has cut the last step. */
  reset(session) {
    const step = this.#step(session)
    this.#steps.delete(session)
    step.requests.clear()
    wake(step)
    return step.cut && !step.stopped
  }
}

function wake(step) {
  step.changed.resolve()
  step.changed = Promise.withResolvers()
}

function called(step, { callID, state }) {
  if (["pending", "running"].includes(state.status)) step.calls.add(callID)
  else step.calls.delete(callID)
  wake(step)
}

function replied(step, id, reply) {
  if (step.requests.delete(id) && reply === "reject") {
    if (denied.has(id)) step.cut ||= step.requests.size > 0
    else step.stopped = true
    step.requests.clear()
  }
  wake(step)
}

/** A call that is still running may yet ask. A request with no call holds up the news of all calls. */
function onlyDenied({ calls, requests }) {
  const asking = new Set(requests.values())
  const quiet = asking.has(undefined) || [...calls].every((call) => asking.has(call))
  return quiet && [...requests.keys()].every((id) => denied.has(id))
}
