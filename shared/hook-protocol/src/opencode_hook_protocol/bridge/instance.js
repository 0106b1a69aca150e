// One plugin in one project directory: keeps it loaded, and answers for it when it cannot.
import { randomUUID } from "node:crypto"
import { readFileSync, renameSync, statSync, writeFileSync } from "node:fs"
import { log, visible } from "./log.js"
import { enrol, newerPlugin } from "./shared.js"
import { WIRE, workerFor } from "./worker.js"

const LOAD_SECONDS = 30
const ATTEMPTS = 3
// Python would compete with the host's start-up for the processor. So, unless it is needed sooner, it
// starts when that is over, or once the first request has left and the model is thinking.
const QUIET_MS = 2000
const REQUEST_SENT_MS = 100
const STEADY_MS = 2000
const MAX_PAUSE_MS = 60_000

export class Instance {
  hiddenVariables = []
  localPrompt = true
  loaded = false
  onLoad
  #launcher
  #parameters
  #reviving
  #pause = 0
  #host
  #seat
  #topics
  #ready
  #stale
  #stopped = false
  #said = new Set()
  #unseen = []

  constructor(launcher, directory, options, host) {
    this.name = launcher.name
    enrol(launcher.name)
    this.#launcher = launcher
    this.#parameters = { wire: WIRE, target: launcher.target, directory, options }
    this.#host = host
    const file = `${launcher.folder}manifest.json`
    this.manifest = JSON.parse(readFileSync(file, "utf8"))
    const changed = (path) => statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? Infinity
    this.#stale = this.manifest.sources.some((source) => changed(source) > changed(file))
    this.#topics = new Set(this.manifest.topics)
    this.#startIn(QUIET_MS)
  }

  /** Starts the plugin if nothing has yet, and settles once it has loaded or failed to. */
  get ready() {
    return (this.#ready ??= this.#load())
  }

  #load() {
    return this.#retry(() => {}).catch((error) => this.#report(error))
  }

  #startIn(ms) {
    if (!this.#ready) setTimeout(() => this.ready, ms).unref?.()
  }

  /** The manifest, to register from. Only after an upgrade or an edit does this wait for Python. */
  async offers() {
    if (this.#stale) await this.ready
    return this.manifest
  }

  async wants(topic) {
    await this.ready
    return this.#topics.has(topic)
  }

  /** The plugin's verdict, or `{verdict: "failed", reason}`. Never rejects. */
  async ask(topic, data, { seconds = this.manifest.deadline, wanted = () => true } = {}) {
    try {
      return await this.#retry(({ worker, instance }) =>
        wanted() ? worker.request(topic, { instance, data }, seconds) : undefined,
      )
    } catch (error) {
      return { verdict: "failed", reason: this.#report(error) }
    }
  }

  async emit(kind, data) {
    if (await this.wants(`event.${kind}`)) await this.ask(`event.${kind}`, data)
  }

  /** Runs one of the plugin's tools; both hosts hand a thrown message to the model. */
  async runTool(name, input, session) {
    const answer = await this.ask(`tool.${name}`, { ...input, id: randomUUID(), session })
    if (typeof answer !== "string") throw new Error(answer?.reason ?? `${name} is switched off`)
    return answer
  }

  get refuses() {
    return this.manifest.onFailure === "refuse"
  }

  log(text) {
    log(this.#launcher.log, this.#launcher.name, text)
  }

  toast(text, variant) {
    const toast = {
      title: this.#launcher.name,
      message: visible(text),
      variant,
      duration: variant === "error" ? 12000 : 5000,
    }
    if (this.#unseen) this.#unseen.push(toast)
    else this.#host.toast(toast).catch((error) => this.log(`could not show a toast: ${error}`))
  }

  sayOnce(text) {
    this.log(text)
    if (!this.#said.has(text)) this.toast(text, "error")
    this.#said.add(text)
  }

  /** A window is open, or the model is about to be asked. Toasts wait for this, since one sent during start-up is lost. */
  seen() {
    this.#startIn(REQUEST_SENT_MS)
    const unseen = this.#unseen ?? []
    this.#unseen = undefined
    for (const { message, variant } of unseen) this.toast(message, variant)
  }

  /** Another copy of this plugin serves the project, so this one sees nothing. */
  supersede() {
    this.wants = async () => false
    this.stop()
  }

  stop() {
    this.#stopped = true
    this.loaded = false
    this.#seat?.worker.detach(this.#seat.instance)
  }

  async #retry(action) {
    for (let attempt = 1; ; attempt++) {
      try {
        this.#checkCompany()
        const seat = this.#seated()
        await seat?.loaded
        if (this.#stopped) throw new Error("OpenCode unloaded it")
        return await action(seat)
      } catch (error) {
        if (!error.died || attempt === ATTEMPTS) throw error
        this.log(`${error.message}; starting another`)
      }
    }
  }

  /** Apart, two generations would each run a chain of their own, and a deny could lose to an allow. */
  #checkCompany() {
    const newer = newerPlugin()
    if (!newer) return
    const fix = `Upgrade it and opencode-${this.name} for ${this.#launcher.command[0]}`
    throw Object.assign(new Error(`its opencode-hook-protocol is too old to work beside ${newer}. ${fix}`), {
      explained: true,
    })
  }

  #seated() {
    if (this.#stopped || this.#seat?.worker.alive) return this.#seat
    const worker = workerFor(this.#launcher)
    const instance = worker.attach((method, params) => this.#receive(method, params))
    const loaded = worker.request("load", { ...this.#parameters, instance }, LOAD_SECONDS)
    const started = loaded.then((reply) => {
      this.#adopt(reply)
      this.loaded = true
      this.onLoad?.()
    })
    return (this.#seat = { worker, instance, loaded: started, since: Date.now() })
  }

  /** A plugin that follows sessions must run though nothing calls it. One that keeps dying backs off. */
  #revive() {
    this.loaded = false
    if (!this.#topics.has("event.presence") || this.#reviving) return
    this.#pause = Date.now() - this.#seat.since > STEADY_MS ? 0 : Math.min(this.#pause * 2 + 50, MAX_PAUSE_MS)
    this.#reviving = setTimeout(() => {
      this.#reviving = undefined
      this.#load()
    }, this.#pause).unref()
  }

  #adopt({ manifest, topics, hiddenVariables, localPrompt }) {
    Object.assign(this, { hiddenVariables, localPrompt })
    this.#topics = new Set(topics)
    if (!this.#stale && JSON.stringify(manifest) === JSON.stringify(this.manifest)) return
    this.#stale = false
    this.manifest = manifest
    const file = `${this.#launcher.folder}manifest.json`
    try {
      writeFileSync(`${file}.${process.pid}`, JSON.stringify(manifest))
      renameSync(`${file}.${process.pid}`, file)
    } catch (error) {
      this.log(`could not update ${file}: ${error.code}`)
    }
  }

  #receive(method, params) {
    if (method === "died") return this.#revive()
    if (method === "log" || method === "toast") this.log(params.text)
    if (method === "toast") this.toast(params.text, params.variant)
    else if (method !== "log") return this.#host.answers[method](params)
  }

  /** Logs a failure, tells the person of it once, and returns the words. */
  #report(error) {
    const { name, repair, log: file } = this.#launcher
    const fix = error.died ? `Reinstall its package, then run \`${repair}\`. ` : ""
    const details = error.explained ? "" : ` ${fix}Log: ${file}`
    const text = `${name} cannot run: ${error.message}.${details}`
    if (this.#stopped) return text
    this.sayOnce(
      `${text}\nMeanwhile the calls that it checks ${this.refuses ? "are refused" : "run unchecked"}.`,
    )
    return text
  }
}
