// Why a session asks: what the hooks and events have shown of its turn, so that no history is fetched.
import { Recent } from "./recent.js"

const MAX_CHARS = 4000
// 1.x can store a prompt and not answer it. Such a one is not the start of the turn that comes later.
const FIRST_STEP_MS = 30_000

// A word that is cut is left out, because half of a secret would not be recognised and masked. A cut
// may also split a surrogate pair, and Python refuses half of one.
const head = (text) =>
  (text.length > MAX_CHARS ? text.slice(0, MAX_CHARS).replace(/(?<![!-~])[!-~]+$/, "") : text).toWellFormed()
const tail = (words) => (words.length < MAX_CHARS ? words : words.replace(/^[!-~]+/, "")).toWellFormed()

export class Reasons {
  #sessions = new Recent(1000)
  #recall

  /** @param {(session: string) => Promise<string>} recall Finds the person's last prompt in the history. */
  constructor(recall) {
    this.#recall = recall
  }

  #of(session) {
    const known = this.#sessions.get(session) ?? {}
    this.#sessions.set(session, known)
    return known
  }

  /** `plugin` is the sender, if it is not the person. */
  prompted(session, text, plugin = "") {
    const known = this.#of(session)
    const joins = known.running || Date.now() - known.began < FIRST_STEP_MS
    if (!joins) Object.assign(known, { began: Date.now(), by: plugin, message: plugin && head(text) })
    if (!plugin) known.prompt = head(text)
    // The person may have prompted it before this process began.
    else known.prompt ??= this.#recall(session).then(head, () => "")
  }

  stepping(session) {
    const known = this.#of(session)
    Object.assign(known, { running: true, began: known.began ?? Date.now(), words: "", part: undefined })
  }

  /** All that the agent has said so far in one `part` of its step. */
  said(session, part, text) {
    Object.assign(this.#of(session), { part }, text.trim() && { words: text.slice(-MAX_CHARS) })
  }

  /** More of that part. A provider may end the text only after the call that follows it. */
  saidMore(session, part, text) {
    const known = this.#sessions.get(session)
    if (known && known.part === part) known.words = (known.words + text).slice(-MAX_CHARS)
  }

  /** Returns the seconds that the turn took. Its starter stays, for a subagent that outlasts it. */
  ended(session) {
    const known = this.#of(session)
    const { began = Date.now() } = known
    Object.assign(known, { running: false, began: undefined, words: "" })
    return (Date.now() - began) / 1000
  }

  async facts(session, root) {
    const { prompt = "", by = "", message = "" } = this.#of(root)
    const { words = "" } = this.#of(session)
    return {
      last_prompt: await prompt,
      agent_text: tail(words).trim(),
      started_by: by,
      started_text: message,
    }
  }
}
