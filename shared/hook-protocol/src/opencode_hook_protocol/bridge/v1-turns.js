// What 1.x does not pass to a tool hook: the agent at work in a session, its rules and its tools.
import { matches } from "./rules.js"

const shared = new WeakMap()

/** One for each project, so that several plugins cost one look-up. */
export function turnsOf(client) {
  if (!shared.has(client)) shared.set(client, new Turns(client))
  return shared.get(client)
}

const data = async (reply) => (await reply).data

class Turns {
  #client
  #turns = new Map()
  #agents
  #models = new Map()
  #asked = new Map()
  approved = []

  constructor(client) {
    this.#client = client
  }

  /** From `chat.params`, which also fires for the agents that write titles and summaries. True if a turn begins. */
  note({ sessionID, agent, model, message }) {
    if (agent !== message.agent || this.#turns.get(sessionID)?.message.id === message.id) return false
    this.#turns.set(sessionID, { agent, model, message })
    return true
  }

  /** From the `permission.*` events: what the person has allowed always, which no API reports. */
  noteApproval({ id, requestID, permission, always, reply }) {
    if (id)
      return void this.#asked.set(
        id,
        always.map((pattern) => ({ permission, pattern, action: "allow" })),
      )
    if (reply === "always") this.approved.push(...(this.#asked.get(requestID) ?? []))
    this.#asked.delete(requestID)
  }

  forget(session) {
    this.#turns.delete(session)
  }

  /** Pairs of name and schema for the tools that the session's agent has, shaped by `shape`. */
  tools(session, shape) {
    const turn = this.#turns.get(session)
    return turn && (turn.tools ??= this.#tools(session, turn).then(shape))
  }

  /** The permission rules in force in the session's current turn. */
  rules(session) {
    const turn = this.#turns.get(session)
    return (turn.rules ??= this.#rules(session, turn))
  }

  async #rules(session, turn) {
    this.#agents ??= await data(this.#client.app.agents())
    const { permission = [] } = await data(this.#client.session.get({ path: { id: session } }))
    return [...this.#agents.find(({ name }) => name === turn.agent).permission, ...permission]
  }

  async #tools(session, turn) {
    const query = { provider: turn.model.providerID, model: turn.model.api.id }
    const key = JSON.stringify(query)
    if (!this.#models.get(key)) this.#models.set(key, await data(this.#client.tool.list({ query })))
    const rules = await this.rules(session)
    const offered = ({ id }) => {
      const permission = ["write", "apply_patch"].includes(id) ? "edit" : id
      const last = rules.findLast((rule) => matches(permission, rule.permission))
      return turn.message.tools?.[id] !== false && !(last?.pattern === "*" && last.action === "deny")
    }
    return this.#models
      .get(key)
      .filter(offered)
      .map(({ id, parameters }) => [id, parameters])
  }
}
