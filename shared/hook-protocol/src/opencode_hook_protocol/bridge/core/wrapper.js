// The hosts run one program as the shell. To put a wrapper before the shell, that program is a script.
import { createHash } from "node:crypto"
import { existsSync, mkdirSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { replaceFile } from "./files.js"

export const WRAPPER = "OPENCODE_PYTHON_WRAPPER"

export const quoted = (words) => words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ")

/** A script that runs `shell` through the words in `$WRAPPER`. The hosts know a shell by its name. */
export function wrapperScript(/** @type {Launcher} */ launcher, shell) {
  const text = `#!/bin/sh\nset -- ${quoted([shell])} "$@"\neval "unset ${WRAPPER}; exec $${WRAPPER} \\"\\$@\\""\n`
  const digest = createHash("sha256").update(text).digest("hex").slice(0, 16)
  const script = join(dirname(launcher.log), "shells", digest, basename(shell))
  if (existsSync(script)) return script
  mkdirSync(dirname(script), { recursive: true, mode: 0o700 })
  replaceFile(script, text, 0o700)
  return script
}
