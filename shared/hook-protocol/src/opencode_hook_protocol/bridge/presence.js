// The windows and sessions of one project, for a plugin that follows them or has commands.
import { hostname } from "node:os"
import { setTimeout as sleep } from "node:timers/promises"
import { Recent } from "./recent.js"
import { isServing } from "./run.js"

// Three of a window's reports. One that is suspended, or on another machine, drops out by this.
const SILENCE_MS = 35_000
const FIRST_PROMPT_MS = 3000

export class Presence {
  #instance
  #sessions
  #serial = 0
  #windows = new Map()
  #timers = new Map()
  #active = new Recent(200)

  /** `sessions` is the host's: `info(id)` and `root(id)` give an `{id, title, parentID, time}`. */
  constructor(instance, sessions) {
    this.#instance = instance
    this.#sessions = sessions
    instance.onLoad = () => this.#publish()
  }

  get #followed() {
    return this.#instance.manifest.topics.includes("event.presence")
  }

  /** A top-level session's state changed: `busy`, `typed_at`. */
  async note(id, changes) {
    if (!this.#followed) return
    const known = this.#active.get(id)
    // The hosts announce every step, and 2.x the end of other projects' turns too.
    if ("busy" in changes && changes.busy === (known?.busy ?? false)) return
    const session = Object.assign(known ?? { id }, changes, { active_at: Date.now() / 1000 })
    session.began ||= session.busy
    this.#active.set(id, session)
    const { title, parentID } = await this.#sessions.info(id).catch(() => ({}))
    if (parentID) return void this.#active.delete(id)
    session.title = title ?? ""
    await this.#publish()
  }

  forget(id) {
    if (this.#active.delete(id)) this.#publish()
  }

  /** A window's report. Returns the text of the command that it carries, if any. */
  async window({ id, host, pid, session, closed, command }) {
    const root = session ? await this.#sessions.root(session).catch(() => undefined) : undefined
    // A window makes its session just before it sends the first prompt, which must stay the first.
    while (Date.now() < root?.time.created + FIRST_PROMPT_MS && !this.#active.get(root.id)?.began)
      await sleep(50)
    const now = closed
      ? undefined
      : { id, session: root?.id, title: root?.title, pid: host === hostname() ? pid : undefined }
    clearTimeout(this.#timers.get(id))
    if (closed) this.#timers.delete(id)
    else this.#timers.set(id, setTimeout(() => this.window({ id, closed: true }), SILENCE_MS).unref())
    if (JSON.stringify(now) !== JSON.stringify(this.#windows.get(id))) {
      if (closed) this.#windows.delete(id)
      else this.#windows.set(id, now)
      await this.#publish()
    }
    this.#instance.seen()
    return command && this.command(command.name, command.text, root?.id, id)
  }

  async command(name, text, session, window) {
    if (!window) await this.note(session, {})
    const answer = await this.#instance.ask(`command.${name}`, { arguments: text.trim(), session, window })
    return typeof answer === "string" ? answer : (answer?.reason ?? `/${name} is switched off`)
  }

  async #publish() {
    if (!this.#followed || !this.#instance.loaded) return
    const sessions = [...this.#active.values()].filter((session) => "title" in session)
    const windows = [...this.#windows.values()]
    await this.#instance.ask("event.presence", {
      serial: ++this.#serial,
      serving: isServing(process.argv),
      windows,
      sessions,
    })
  }
}
