// One Python process and the requests open on it: JSON-RPC, a line per message.
import { spawn } from "node:child_process"
import { log } from "./log.js"
import { shared } from "./shared.js"

export const WIRE = 1
const PING_SECONDS = 2
const HOST_SECONDS = 10

const { workers } = shared

/** The live worker for this launcher's Python environment, started if there is none. */
export function workerFor(launcher) {
  const key = launcher.environment
  if (!workers.get(key)?.alive) workers.set(key, new Worker(launcher))
  return workers.get(key)
}

function onLines(stream, handle) {
  let parts = []
  stream.setEncoding("utf8").on("data", (chunk) => {
    let start = 0
    for (let end; (end = chunk.indexOf("\n", start)) >= 0; start = end + 1) {
      const line = parts.join("") + chunk.slice(start, end)
      parts = []
      handle(line)
    }
    if (start < chunk.length) parts.push(chunk.slice(start))
  })
}

class Worker {
  alive = true
  #child
  #serial = 0
  #open = new Map()
  #listeners = new Map()
  #probe
  #death

  constructor({ command: [python, ...flags], log: file }) {
    // Detached, so that Ctrl-C and the terminal stay OpenCode's. It ends when its stdin closes.
    const child = (this.#child = spawn(python, flags, { cwd: "/", detached: true }))
    child.on("error", (error) => this.#end(`${python} cannot be run (${error.code})`))
    child.on("exit", (code, signal) => this.#end(`its worker ended (${signal ?? `status ${code}`})`))
    if (!child.pid) return
    child.stdin.on("error", () => this.#end("its worker stopped reading"))
    onLines(child.stdout, (line) => this.#receive(line))
    onLines(child.stderr, (line) => log(file, "hook-protocol", `printed: ${line}`))
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) handle.unref?.()
  }

  /** Reserve an instance number, whose messages go to `listener(method, params)`. */
  attach(listener) {
    this.#listeners.set(++this.#serial, listener)
    return this.#serial
  }

  detach(instance) {
    this.#listeners.delete(instance)
    this.#send({ method: "unload", params: { instance } })
    if (this.#listeners.size || !this.alive) return
    // With nothing left to run it ends, so an idle service holds no Python and a reload gets new code.
    this.alive = false
    this.#death = new Error("OpenCode unloaded it")
    this.#child.stdin.end()
    for (const id of this.#open.keys()) this.#take(id).reject(this.#death)
  }

  /** Rejects with `died` set if the process ended first, so that the caller may try a new one. */
  request(method, params, seconds) {
    return new Promise((resolve, reject) => {
      if (!this.alive) return reject(this.#death)
      const id = ++this.#serial
      const timer = setTimeout(() => this.#overdue(id, method, seconds), seconds * 1000)
      timer.unref?.()
      this.#open.set(id, { resolve, reject, timer })
      this.#send({ id, method, params })
    })
  }

  #send(message) {
    if (this.alive) this.#child.stdin?.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
  }

  #take(id) {
    const request = this.#open.get(id)
    this.#open.delete(id)
    clearTimeout(request?.timer)
    return request
  }

  #receive(line) {
    let message
    try {
      message = JSON.parse(line)
    } catch {
      return // printed while Python started, before the worker took stdout
    }
    if (message?.method) this.#serve(message)
    else if (message?.error) {
      const { message: text, code } = message.error
      this.#take(message.id)?.reject(Object.assign(new Error(text), { explained: code === 1 }))
    } else this.#take(message?.id)?.resolve(message.result)
  }

  async #serve({ id, method, params }) {
    let timer
    try {
      const work = this.#listeners.get(params.instance)(method, params)
      if (id === undefined) return await work
      const late = new Promise((_, reject) => (timer = setTimeout(reject, HOST_SECONDS * 1000, "no answer")))
      this.#send({ id, result: (await Promise.race([work, late])) ?? null })
    } catch (error) {
      if (id !== undefined) this.#send({ id, error: { code: 2, message: error?.message ?? String(error) } })
    } finally {
      clearTimeout(timer)
    }
  }

  // A handler that holds Python's lock stops the whole worker. Then only the first request to be
  // late is blamed: the worker is killed, and the others are made again on its successor.
  async #overdue(id, method, seconds) {
    if (method === "ping") return this.#end("its worker hung")
    if (this.#probe) await this.#probe
    else
      this.#probe = this.request("ping", {}, PING_SECONDS)
        .catch(() => {})
        .then(() => (this.#probe = undefined))
    this.#send({ method: "cancel", params: { id } })
    this.#take(id)?.reject(new Error(`${method} gave no answer in ${seconds} s`))
  }

  #end(cause) {
    if (!this.alive) return
    this.alive = false
    this.#death = Object.assign(new Error(cause), { died: true })
    if (this.#child.pid) this.#child.kill("SIGKILL")
    for (const id of this.#open.keys()) this.#take(id).reject(this.#death)
    for (const listener of this.#listeners.values()) listener("died")
  }
}
