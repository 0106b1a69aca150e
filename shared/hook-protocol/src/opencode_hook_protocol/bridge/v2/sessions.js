// Sessions on 2.x: what they are, what is in them, and putting a message in one.
import { textOf } from "../core/results.js"

export class Sessions {
  #ctx

  constructor(ctx) {
    this.#ctx = ctx
  }

  info(sessionID) {
    return this.#ctx.session.get({ sessionID })
  }

  async rules(session, agentID) {
    const [{ data }, { permissions = [] }] = await Promise.all([
      this.#ctx.agent.get({ agentID }),
      this.info(session),
    ])
    return {
      rules: [...data.permissions, ...permissions].map(({ action, resource, effect }) => [
        action,
        resource,
        effect,
      ]),
    }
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

  /** What Python needs of the messages to tell where turns begin and end. It holds none of the text. */
  async outlines(sessionID) {
    const messages = await this.#ctx.session.context({ sessionID })
    return messages.map(({ type, time, metadata }) => ({
      type,
      created: time.created,
      plugin: metadata?.plugin,
    }))
  }

  async lastPrompt(sessionID) {
    const messages = await this.#ctx.session.context({ sessionID })
    return messages.findLast(({ type, metadata }) => type === "user" && !metadata?.plugin)?.text ?? ""
  }

  async lastWords(sessionID) {
    const messages = await this.#ctx.session.context({ sessionID })
    const last = messages.findLast(({ type }) => type === "assistant" || type === "user")
    return last?.type === "assistant" ? textOf(last.content) : ""
  }

  /** Text that the person sees and the model does not. */
  async show(sessionID, description) {
    await this.#ctx.session.synthetic({ sessionID, text: "", description, resume: false })
  }
}
