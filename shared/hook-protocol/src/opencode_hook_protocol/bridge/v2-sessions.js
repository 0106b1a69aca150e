// Sessions on 2.x: what they are, who prompted them, and putting a message in one.

export class Sessions {
  #ctx

  constructor(ctx) {
    this.#ctx = ctx
  }

  info(sessionID) {
    return this.#ctx.session.get({ sessionID })
  }

  async root(id) {
    const info = await this.info(id)
    return info.parentID ? this.root(info.parentID) : info
  }

  /** The same id twice is one message. */
  async send({ session, text, key }, plugin) {
    await this.#ctx.session.prompt({ sessionID: session, id: `msg_${key}`, text, metadata: { plugin }, delivery: "steer" })
  }

  async authors(session) {
    const messages = await this.#ctx.session.context({ sessionID: (await this.root(session)).id })
    const start = messages.findLastIndex(({ type }) => type === "idle")
    const turn = messages.slice(start + 1)
    const authors = turn.filter(({ type }) => type === "user").map(({ metadata }) => metadata?.plugin ?? "person")
    // A turn whose start was compacted away may be the person's.
    return start < 0 && turn.some(({ type }) => type === "compaction") ? [...authors, "person"] : authors
  }

  /** Text that the person sees and the model does not. */
  async show(sessionID, description) {
    await this.#ctx.session.synthetic({ sessionID, text: "", description, resume: false })
  }
}
