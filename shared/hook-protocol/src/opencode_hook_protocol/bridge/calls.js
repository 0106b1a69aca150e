// A host's tool calls in the terms of their Python models. `dialect` is the host's table:
// the neutral name of each built-in tool, and how it spells and resolves a path.
import { realpathSync, statSync } from "node:fs"
import { dirname, resolve } from "node:path"
import { headers, renamed } from "./patch.js"

export const KINDS = new Map([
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

/** The files or folders that a file tool's call names. */
export function filesOf({ dialect, directory }, { tool, input }) {
  const patched = () => headers(text(input?.patchText) ?? "").flatMap(({ path, to }) => [path, to])
  const paths = tool === "patch" ? patched() : [input?.[dialect.path] ?? input?.path]
  return paths.filter(text).map((path) => dialect.locate(directory, text(path)))
}

/** The fields of the call's Python model. File contents stay here. */
export async function describe({ dialect, directory, tools }, { tool, session, input }) {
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
      return {
        files: changes.map(({ action, path, to, expects }) => ({
          action,
          path: tidy(path),
          move_to: tidy(to),
          expects,
        })),
      }
    }
    case "edit":
    case "write":
      return {
        files: [{ action: tool, path, expects: tool === "edit" ? [text(input?.oldString) ?? ""] : [] }],
      }
    default:
      return { path }
  }
}

/** The input of a change whose `files` are redirected by `paths`. */
export function redirected(dialect, { tool, input }, files, paths) {
  if (tool === "patch")
    return { ...input, patchText: renamed(input.patchText, (index) => paths[files[index].path]) }
  return { ...input, [dialect.path]: paths[files[0].path] ?? input[dialect.path] }
}
