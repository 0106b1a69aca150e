// The windows and sessions of one project, for a plugin that follows them or has commands.
import { hostname } from "node:os"
import { setTimeout as sleep } from "node:timers/promises"
import { isMainThread } from "node:worker_threads"
import { Recent } from "./recent.js"
import { ask } from "./relay.js"
import { hasFrontEnd, isServing } from "./run.js"
import { takeProof } from "./typed.js"

// Three of a window's reports. One that is suspended, or on another machine, drops out by this.
const SILENCE_MS = 35_000
const FIRST_PROMPT_MS = 3000

export class Presence {
  #member
  #hub
  #serial = 0
  #windows = new Map()
  #timers = new Map()
  #active = new Recent(200)

  /**
   * @param {import("./member.js").Member} member
   * @param {import("./hub.js").Hub} hub
   */
  constructor(member, hub) {
    this.#member = member
    this.#hub = hub
    member.onLoad.push(() => this.#publish())
  }

  /** A top-level session's state changed: `busy`, `typed_at`. */
  async note(id, changes) {
    if (!this.#member.wants("event.presence")) return
    const known = this.#active.get(id)
    if ("busy" in changes && changes.busy === (known?.busy ?? false)) return // a further step
    const session = Object.assign(known ?? { id }, changes, { active_at: Date.now() / 1000 })
    session.began ||= session.busy
    this.#active.set(id, session)
    const { title, parentID } = await this.#hub.host.info(id).catch(() => ({ title: "", parentID: "" }))
    if (parentID) return void this.#active.delete(id)
    session.title = title ?? ""
    await this.#publish()
  }

  get windows() {
    return [...this.#windows.values()]
  }

  forget(id) {
    if (this.#active.delete(id)) this.#publish()
  }

  /** A window's report. Returns the text of the command that it carries, if any. */
  async window(/** @type {WindowReport} */ report) {
    const { id, host, pid, session, auto, closed, command } = report
    const typedIn = command && takeProof(this.#member.launcher, report) ? pid : undefined
    const root = session ? await this.#hub.root(session).catch(() => undefined) : undefined
    // A window makes its session just before it sends the first prompt, which must stay the first.
    while (Date.now() < root?.time.created + FIRST_PROMPT_MS && !this.#active.get(root.id)?.began)
      await sleep(50)
    const now = closed
      ? undefined
      : { id, session: root?.id, title: root?.title, auto, pid: host === hostname() ? pid : undefined }
    clearTimeout(this.#timers.get(id))
    if (closed) this.#timers.delete(id)
    else this.#timers.set(id, setTimeout(() => this.window({ id, closed: true }), SILENCE_MS).unref())
    if (JSON.stringify(now) !== JSON.stringify(this.#windows.get(id))) {
      if (closed) this.#windows.delete(id)
      else this.#windows.set(id, now)
      await this.#publish()
    }
    this.#member.seen()
    return command && this.command(command.name, command.text, root?.id, { window: id, typed_in: typedIn })
  }

  async command(name, text, session, /** @type {object | undefined} */ origin = undefined) {
    if (!origin) await this.note(session, {})
    const { answer, failure } = await ask(this.#member, `command.${name}`, {
      arguments: text.trim(),
      session,
      ...origin,
    })
    for (const listener of this.#member.onCommand) listener()
    return answer ?? failure ?? `/${name} is switched off`
  }

  async #publish() {
    if (!this.#member.wants("event.presence") || !this.#member.loaded) return
    const sessions = [...this.#active.values()].filter((session) => "title" in session)
    const { windows } = this
    // A 1.x window runs its server on a second thread, and reports only if tui.json lists the plugin.
    const inSilentWindow = !isMainThread && !windows.some(({ pid }) => pid === process.pid)
    await ask(this.#member, "event.presence", {
      serial: ++this.#serial,
      serving: isServing(process.argv),
      unreported: inSilentWindow || hasFrontEnd(process.argv, process.env),
      windows,
      sessions,
    })
  }
}
