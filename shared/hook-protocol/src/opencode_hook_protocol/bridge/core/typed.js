// Proof that a command was typed in a window. Whatever a window sends the host, an agent's shell can
// send too. So the window also leaves a file, in a folder that a guard can keep the agent out of.
import { createHash } from "node:crypto"
import { mkdirSync, unlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { stateFolder } from "./files.js"

/**
 * @param {Launcher} launcher
 * @param {WindowReport} report
 */
function proofOf(launcher, { id, pid, command }) {
  const digest = createHash("sha256").update(JSON.stringify([launcher.name, id, pid, command]))
  return join(stateFolder(launcher), "typed", digest.digest("hex"))
}

/** In the window. If this fails, the command counts as not typed. */
export function leaveProof(launcher, report) {
  try {
    mkdirSync(dirname(proofOf(launcher, report)), { recursive: true, mode: 0o700 })
    writeFileSync(proofOf(launcher, report), "")
  } catch {}
}

/** In the host: whether the proof was there. It serves once. */
export function takeProof(launcher, report) {
  try {
    unlinkSync(proofOf(launcher, report))
    return true
  } catch {
    return false
  }
}
