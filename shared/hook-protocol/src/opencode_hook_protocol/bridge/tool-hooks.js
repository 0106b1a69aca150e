// Puts a tool call to one plugin, before and after it runs, and carries out the verdict.
import { KINDS, describe, filesOf, redirected } from "./calls.js"
import { Recent } from "./recent.js"
import { shared } from "./shared.js"

const { redirects } = shared

const keyOf = (session, id) => `${session} ${id}`

export const amended = ({ prefix, suffix }, text) => [prefix, text, suffix].filter(Boolean).join("\n\n")

export class ToolHooks {
  #instance
  #host
  #seen = new Recent(2000)

  constructor(instance, host) {
    this.#instance = instance
    this.#host = host
  }

  /** The `tool`, `session` and `agent` of a recent call, with its `files` or a shell call's `input`. */
  seen(session, id) {
    return this.#seen.get(keyOf(session, id))
  }

  /** What the host's `redirect` returned for this call, whichever plugin redirected it. */
  standIn(session, id) {
    return redirects.get(keyOf(session, id))?.standIn
  }

  /** The input to use instead, if any. Throws if the call must not run; the model reads the message. */
  async before(call) {
    const { input, ...facts } = call
    const key = keyOf(call.session, call.id)
    const original = redirects.get(key)?.call ?? call
    this.#seen.set(
      key,
      call.tool === "shell"
        ? call
        : { ...facts, files: KINDS.has(call.tool) && filesOf(this.#host, original) },
    )
    const [answer, data] = await this.#consult("before", call)
    if (answer?.verdict === "block") throw new Error(answer.reason)
    if (answer?.verdict === "failed" && this.#instance.refuses)
      throw new Error(`This call was not run, because the plugin that checks it failed. ${answer.reason}`)
    if (answer?.verdict !== "redirect") return
    try {
      if (redirects.has(key)) throw new Error("Two plugins redirect this change. Uninstall one of them.")
      const paths = data.files.flatMap(({ path, move_to }) => (move_to ? [path, move_to] : [path]))
      const pairs = paths.map((path) => ({ from: path, to: answer.paths[path] ?? path }))
      const standIn = await this.#host.redirect(call, pairs)
      const changed = redirected(this.#host.dialect, call, data.files, answer.paths)
      redirects.set(key, { owner: this, call: { ...call, input: { ...input } }, standIn })
      return changed
    } catch (error) {
      this.#instance.toast(error.message, "error")
      await this.#consult("after", call, true)
      throw error
    }
  }

  /** The `{prefix, suffix}` to put around the tool's result, if any. */
  async after(call, failed) {
    const key = keyOf(call.session, call.id)
    const redirect = redirects.get(key)
    if (redirect?.owner === this) redirects.delete(key)
    const [answer] = await this.#consult("after", redirect?.call ?? call, failed)
    if (answer?.verdict === "amend") return answer
    if (answer?.verdict === "failed" && this.#instance.refuses) return { suffix: answer.reason }
  }

  /** Ends the redirected calls for which the host will run no hook: one, or all of a session's. */
  abandon(session, id) {
    for (const { owner, call } of redirects.values())
      if (owner === this && session === call.session && (id ?? call.id) === call.id) this.after(call, true)
  }

  async #consult(stage, call, failed) {
    const topic = `${stage}.${KINDS.get(call.tool)}`
    if (!KINDS.has(call.tool) || !(await this.#instance.wants(topic))) return []
    const original = redirects.get(keyOf(call.session, call.id))?.call ?? call
    const data = {
      id: call.id,
      session: call.session,
      tool: call.tool,
      failed,
      ...(await describe(this.#host, original)),
    }
    return [await this.#instance.ask(topic, data), data]
  }
}
