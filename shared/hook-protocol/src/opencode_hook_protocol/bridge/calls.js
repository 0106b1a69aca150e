// Tool calls on their way to Python, and verdicts on their way back. `dialect` is the host's
// table: the neutral name of each built-in tool, and how it spells and resolves a path.
import { realpathSync, statSync } from "node:fs"
import { dirname, resolve } from "node:path"
import { headers } from "./patch.js"

const KINDS = new Map([
  ...["edit", "write", "patch"].map((tool) => [tool, "change"]),
  ...["grep", "glob"].map((tool) => [tool, "search"]),
  ...["read", "lsp"].map((tool) => [tool, "read"]),
  ["shell", "shell"],
])

const neutral = (dialect, argument) => (argument === dialect.path ? "path" : argument)

/** `ShellCall.tools`, from pairs of a tool's name and its JSON Schema. */
export function toolbox(dialect, schemas) {
  const tools = {}
  for (const [name, schema] of schemas) {
    if (!dialect.tools.has(name)) continue
    const pairs = Object.keys(schema?.properties ?? {}).map((key) => [neutral(dialect, key), key])
    tools[dialect.tools.get(name)] = { name, arguments: Object.fromEntries(pairs) }
  }
  return tools
}

// A lone surrogate becomes U+FFFD, as it will when the host opens the file or runs the command.
const text = (value) => (typeof value === "string" ? value.toWellFormed() : undefined)

export function isDirectory(path) {
  try {
    return statSync(path).isDirectory()
  } catch {
    return false
  }
}

function folderOf(path) {
  try {
    return isDirectory(path) ? path : dirname(realpathSync(path))
  } catch {
    return dirname(path)
  }
}

/** The fields of the call's Python model. File contents stay here. */
async function describe({ dialect, directory, tools }, { tool, session, input }) {
  const locate = (path) => (text(path) === undefined ? undefined : dialect.locate(directory, text(path)))
  const tidy = (path) => locate(path) && resolve(locate(path))
  const path = locate(input?.[dialect.path])
  switch (tool) {
    case "shell":
      return { command: text(input?.command), workdir: tidy(input?.workdir), tools: await tools(session) }
    case "grep":
    case "glob": {
      const path = locate(input?.path ?? ".")
      return { path, root: path && tool === "grep" && dialect.grepsFolder ? folderOf(path) : path }
    }
    case "patch": {
      const changes = headers(text(input?.patchText) ?? "")
      return { files: changes.map(({ action, path, to }) => ({ action, path: tidy(path), move_to: tidy(to) })) }
    }
    case "edit":
    case "write":
      return { files: [{ action: tool, path }] }
    default:
      return { path }
  }
}

async function consult(instance, host, stage, call) {
  const topic = `${stage}.${KINDS.get(call.tool)}`
  if (!KINDS.has(call.tool) || !(await instance.wants(topic))) return
  return instance.ask(topic, { id: call.id, session: call.session, ...(await describe(host, call)) })
}

export const callKey = (session, id) => `${session} ${id}`

/** Throws if the call must not run; both hosts hand the message to the model. */
export async function before(instance, host, call) {
  const { input, ...facts } = call
  host.calls.set(callKey(call.session, call.id), facts)
  const answer = await consult(instance, host, "before", call)
  if (answer?.verdict === "block") throw new Error(answer.reason)
  if (answer?.verdict === "failed" && instance.refuses)
    throw new Error(`This call was not run, because the plugin that checks it failed. ${answer.reason}`)
}

/** The `{prefix, suffix}` to put around the tool's result, if any. */
export async function after(instance, host, call) {
  const answer = await consult(instance, host, "after", call)
  if (answer?.verdict === "amend") return answer
  if (answer?.verdict === "failed" && instance.refuses) return { suffix: answer.reason }
}

export const amended = ({ prefix, suffix }, text) => [prefix, text, suffix].filter(Boolean).join("\n\n")
