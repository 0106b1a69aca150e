// The open permission requests of one project, as one plugin with a `remote` handler follows them.

const REMOTE_SECONDS = 25 * 60 * 60

export const isAnswer = (answer) => ["allow", "block"].includes(answer?.verdict)

export class Prompts {
  #instance
  #open = new Map()

  constructor(instance) {
    this.#instance = instance
  }

  /** Call this at once, so that an answer which comes before `ask` is not missed. */
  opened(id, session) {
    this.#open.set(id, { session, ended: Promise.withResolvers() })
  }

  /** Puts an open request to the plugin. `deliver(answer)` says whether the host took the answer. */
  async ask(request, deliver) {
    const prompt = this.#open.get(request.id)
    if (!prompt) return
    prompt.asked = true
    const asking = this.#instance.ask("remote", request, {
      seconds: REMOTE_SECONDS,
      wanted: () => this.#open.has(request.id),
    })
    const answer = await Promise.race([asking, prompt.ended.promise])
    if (!isAnswer(answer) || !this.#open.has(request.id)) return
    prompt.taken = deliver(answer).catch(() => false)
    if (await prompt.taken) this.#end(request.id, answer.verdict === "allow", "you")
  }

  /** From the host's `permission.replied`. */
  async replied({ sessionID, requestID, reply }) {
    const prompt = this.#open.get(requestID)
    if (reply === "reject")
      for (const other of this.#open.values())
        if (other !== prompt && other.session === sessionID) other.sibling = true
    if (prompt && !(await prompt.taken))
      this.#end(requestID, reply !== "reject", prompt.sibling ? "sibling" : "person")
  }

  /** The hosts drop an interrupted turn's requests without a reply. */
  dropped(session) {
    for (const [id, prompt] of this.#open)
      if (session === prompt.session)
        Promise.resolve(prompt.taken).then((taken) => taken || this.#end(id, false, "host"))
  }

  forget(id) {
    return this.#open.delete(id)
  }

  #end(id, allowed, by) {
    const prompt = this.#open.get(id)
    if (!this.forget(id)) return
    prompt.ended.resolve()
    if (prompt.asked) this.#instance.emit("permission_ended", { id, allowed, by })
  }
}
