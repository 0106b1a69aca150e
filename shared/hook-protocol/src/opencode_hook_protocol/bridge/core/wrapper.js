// The hosts run one program as the shell. To put a wrapper before the shell, that program is a script.
import { createHash } from "node:crypto"
import { existsSync, mkdirSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { replaceFile, stateFolder } from "./files.js"

export const WRAPPER = "OPENCODE_PYTHON_WRAPPER"

export const quoted = (words) => words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ")

/**
 * A script that runs the agent's `shell` through the words in `$WRAPPER`, and without that variable
 * runs the `person`'s. The hosts choose a shell's arguments by its name, so the script has that name.
 */
export function wrapperScript(/** @type {Launcher} */ launcher, shell, person = shell) {
  const text = `#!/bin/sh
[ "\${${WRAPPER}+set}" ] || exec ${quoted([person])} "$@"
set -- ${quoted([shell])} "$@"
eval "unset ${WRAPPER}; exec $${WRAPPER} \\"\\$@\\""
`
  const digest = createHash("sha256").update(text).digest("hex").slice(0, 16)
  const script = join(stateFolder(launcher), "shells", digest, person === shell ? basename(shell) : "sh")
  if (existsSync(script)) return script
  mkdirSync(dirname(script), { recursive: true, mode: 0o700 })
  replaceFile(script, text, 0o700)
  return script
}
