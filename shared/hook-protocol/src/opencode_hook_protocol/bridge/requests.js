// A host's permission request in the terms of its Python model.
import { relative, resolve } from "node:path"
import { contains } from "./rules.js"

const FILE_TOOLS = ["read", "edit", "write", "patch"]

/** `base` is what the host's file patterns are relative to; `call` is the one that raised it, if any. */
export function neutralRequest({ id, session, permission, patterns, metadata, diff }, call, directory, base) {
  const file = (pattern) => {
    const path = resolve(base, pattern)
    return contains(directory, path) ? relative(directory, path) || "." : path
  }
  const ofFiles = FILE_TOOLS.includes(call?.tool)
  if (call?.files) metadata = { files: call.files, diff: diff || undefined }
  if (call?.tool === "shell")
    metadata = { command: call.input.command, workdir: resolve(directory, call.input.workdir ?? "") }
  return {
    id,
    session,
    asked_at: Date.now() / 1000,
    permission,
    patterns: ofFiles && ["read", "edit"].includes(permission) ? patterns.map(file) : patterns,
    tool: call?.tool,
    metadata,
  }
}
