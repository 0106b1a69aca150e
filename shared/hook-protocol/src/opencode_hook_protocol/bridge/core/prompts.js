// The permission requests or the questions that are open in one project, while plugins may answer them.
import { randomBytes } from "node:crypto"
import { ask } from "./relay.js"

/** @typedef {{by: string, ms: number}} Ending Who ended a prompt, and how long it had been open. */

export class Prompts {
  #hub
  #topic
  #endEvent
  #open = new Map()

  /** @param {import("./hub.js").Hub} hub */
  constructor(hub, topic, endEvent) {
    this.#hub = hub
    this.#topic = topic
    this.#endEvent = endEvent
  }

  /**
   * Call this at once, so that an answer which comes before `ask` is not missed.
   * @returns {Promise<Ending>}
   */
  opened(id, session) {
    const prompt = { session, asked: [], ended: Promise.withResolvers(), tokens: new Map(), staying: [] }
    this.#open.set(id, { ...prompt, knownAs: id, since: Date.now() })
    return prompt.ended.promise
  }

  isOpen(id) {
    return this.#open.has(id)
  }

  /** The plugins that have asked for a held request's prompt, and want to go on asking. */
  staying(id) {
    return this.#open.get(id)?.staying ?? []
  }

  /** A held request has become the prompt `id`. To the plugins it is still the same request. */
  shown(heldID, id) {
    const prompt = this.#open.get(heldID)
    this.forget(heldID)
    this.#open.set(id, Object.assign(prompt, { asked: prompt.staying }))
  }

  /** Puts an open prompt to the plugins. `deliver(answer)` says whether the host took the answer. */
  async ask(data, deliver, members = this.#hub.wanting(this.#topic)) {
    const prompt = this.#open.get(data.id)
    if (!prompt || !members.length) return
    const why = await this.#hub.why(data.session)
    const wanted = () => this.#open.has(data.id)
    if (!wanted()) return
    prompt.asked = members
    const consult = async (member) => {
      if (!prompt.tokens.has(member)) prompt.tokens.set(member, randomBytes(24).toString("hex"))
      const known = { id: prompt.knownAs, token: prompt.tokens.get(member) }
      const { answer } = await ask(member, this.#topic, { ...data, ...why, ...known }, wanted)
      if (answer?.verdict === "showprompt") return void prompt.staying.push(member)
      while (prompt.delivery && wanted()) await prompt.delivery
      if (!answer || !wanted()) return
      prompt.delivery = deliver(answer)
        .then((taken) => taken && this.#end(data.id, answer.verdict !== "block", "person", member))
        .catch(() => {})
        .finally(() => Object.assign(prompt, { delivery: undefined }))
      await prompt.delivery
    }
    await Promise.race([Promise.all(members.map(consult)), prompt.ended.promise])
  }

  /** The host says that it has ended. That may be by an answer of ours which is still on its way. */
  async ended(id, granted, by = "person") {
    const prompt = this.#open.get(id)
    await prompt?.delivery
    this.#end(id, granted, prompt?.sibling ? "sibling" : by)
  }

  /** From the host's `permission.replied`. One reject ends all of a session's requests. */
  replied({ sessionID, requestID, reply }) {
    for (const [id, other] of reply === "reject" ? this.#open : [])
      other.sibling ||= id !== requestID && other.session === sessionID
    return this.ended(requestID, reply !== "reject")
  }

  dropped(session) {
    for (const [id, prompt] of this.#open) if (prompt.session === session) this.ended(id, false, "host")
  }

  forget(id) {
    return this.#open.delete(id)
  }

  #end(id, granted, by, winner) {
    const prompt = this.#open.get(id)
    if (!this.forget(id)) return
    prompt.ended.resolve({ by: winner ? "plugin" : by, ms: Date.now() - prompt.since })
    for (const member of prompt.asked) {
      const event = {
        id: prompt.knownAs,
        allowed: granted,
        answered: granted,
        by: member === winner ? "you" : by,
      }
      this.#hub.emit([member], this.#endEvent, async () => event)
    }
  }
}
