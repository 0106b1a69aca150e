// Sessions on 1.x: what they are, who prompted them, and putting a message in one.
import { Recent } from "./recent.js"

const RECENT_MESSAGES = 300

/** The plugin that sent a message, by its parts. */
export const senderOf = (parts) => parts.find((part) => part.metadata?.plugin)?.metadata.plugin

const REJECTED = /^The user (rejected permission to use this specific tool call\.|dismissed this question)/

/** Whether a step was its turn's last. The next prompt came at `next`. */
function endsTurn({ info, parts }, next) {
  const calls = parts.filter((part) => part.type === "tool" && !part.metadata?.providerExecuted)
  // Some providers say "stop" after a call, and the host goes on all the same.
  if (info.error || (info.finish && !["tool-calls", "unknown"].includes(info.finish) && !calls.length))
    return true
  return calls.some(({ state }) => REJECTED.test(state.error)) && info.time.completed < next
}

function lastTurn(messages) {
  const turn = { authors: [], began: undefined, whole: false }
  for (const { info, parts } of messages.toReversed()) {
    if (info.role === "user") {
      if (!parts.some((part) => !part.synthetic && !part.ignored && part.type !== "compaction")) continue
      turn.authors.push(senderOf(parts) ?? "person")
      turn.began = info.time.created
    } else if (turn.authors.length && !info.summary && endsTurn({ info, parts }, turn.began))
      return { ...turn, whole: true }
  }
  return turn
}

export class Sessions {
  #client
  #infos = new Recent(1000)
  #sending = new Recent(1000)

  constructor(client) {
    this.#client = client
  }

  listen({ type, properties: { info, part, sessionID } }) {
    if (type === "session.created" || type === "session.updated") this.#infos.set(info.id, info)
    else if (type === "message.part.updated") this.#sending.get(part.metadata?.key)?.resolve()
    else if (type === "session.deleted") this.#infos.delete(sessionID ?? info.id)
  }

  async info(id) {
    if (!this.#infos.has(id)) {
      const { data } = await this.#client.session.get({ path: { id }, throwOnError: true })
      if (!this.#infos.has(id)) this.#infos.set(id, data)
    }
    return this.#infos.get(id)
  }

  async root(id) {
    const info = await this.info(id)
    return info.parentID ? this.root(info.parentID) : info
  }

  async #messages(id, limit) {
    return (await this.#client.session.messages({ path: { id }, query: { limit }, throwOnError: true })).data
  }

  async send({ session, text, key, again }, plugin) {
    const stored = async () =>
      (await this.#messages(session)).some(({ parts }) => parts.some((part) => part.metadata?.key === key))
    // A try that a dead worker began may still be on its way. If it has failed, this one does too.
    const earlier = this.#sending.get(key)
    if (earlier) return earlier.promise
    const sending = Promise.withResolvers()
    this.#sending.set(key, sending)
    const timer = setTimeout(() => sending.reject(new Error("the message was not stored")), 9000)
    const post = async () => {
      if (again && (await stored())) return sending.resolve()
      await this.#client.session.promptAsync(await this.#prompt(session, { text, metadata: { plugin, key } }))
    }
    post().catch(sending.reject)
    return sending.promise.finally(() => {
      clearTimeout(timer)
      this.#sending.delete(key)
    })
  }

  async authors(session) {
    const [own, root] = [await this.info(session), await this.root(session)]
    const recent = await this.#messages(root.id, RECENT_MESSAGES)
    let turn = lastTurn(recent)
    if (!turn.whole && recent.length >= RECENT_MESSAGES) turn = lastTurn(await this.#messages(root.id))
    // A background subagent that is older than this turn may be the person's.
    return own.parentID && own.time.created < turn.began ? [...turn.authors, "person"] : turn.authors
  }

  /** Text that the person sees and the model does not. */
  async show(session, text) {
    await this.#client.session.prompt(await this.#prompt(session, { text, ignored: true }, { noReply: true }))
  }

  async #prompt(id, part, fields) {
    // Without these, 1.x would put the session back on the default agent: plan becomes build.
    const { agent, model } = await this.info(id)
    const choice = {
      agent,
      model: model && { providerID: model.providerID, modelID: model.id },
      variant: model?.variant,
    }
    return {
      path: { id },
      body: { ...choice, ...fields, parts: [{ type: "text", ...part }] },
      throwOnError: true,
    }
  }
}
