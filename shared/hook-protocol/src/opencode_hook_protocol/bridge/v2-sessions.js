// Sessions on 2.x: what they are, who prompted them, and putting a message in one.

function turnAt(messages, moment) {
  const start = messages.findLastIndex(({ type, time }) => type === "idle" && time.created < moment) + 1
  const end = messages.findIndex(({ type }, index) => type === "idle" && index >= start)
  const turn = messages.slice(start, end < 0 ? undefined : end)
  if (turn[0]?.time.created > moment) return { prompts: [], whole: false }
  return {
    prompts: turn.filter(({ type }) => type === "user"),
    whole: start > 0 || !turn.some(({ type }) => type === "compaction"),
  }
}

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
    await this.#ctx.session.prompt({
      sessionID: session,
      id: `msg_${key}`,
      text,
      metadata: { plugin },
      delivery: "steer",
    })
  }

  /** A subagent may outlast the turn that prompted it, so it answers to that turn and not to the current one. */
  async authors(sessionID, moments = [Infinity]) {
    const [{ parentID, time }, messages] = await Promise.all([
      this.info(sessionID),
      this.#ctx.session.context({ sessionID }),
    ])
    const turns = moments.map((moment) => turnAt(messages, moment))
    const prompts = turns.flatMap((turn) => turn.prompts)
    const authors = parentID
      ? await this.authors(
          parentID,
          prompts.length ? prompts.map((prompt) => prompt.time.created) : [time.created],
        )
      : prompts.map(({ metadata }) => metadata?.plugin ?? "person")
    // A turn whose start is out of sight may be the person's.
    return turns.every((turn) => turn.whole) ? authors : [...authors, "person"]
  }

  /** Text that the person sees and the model does not. */
  async show(sessionID, description) {
    await this.#ctx.session.synthetic({ sessionID, text: "", description, resume: false })
  }
}
