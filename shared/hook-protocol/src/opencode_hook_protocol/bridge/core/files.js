// The files that the bridge writes. All plugins share one log, since 2.x has no log API and stderr
// garbles the 1.x screen.
import { appendFileSync, mkdirSync, renameSync, statSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"

const MAX_FILE_BYTES = 5 << 20
const MAX_ENTRY_CHARS = 16 << 10
const CHECK_EVERY_CHARS = 64 << 10
let unchecked = Infinity

/** Text with its control and bidi characters spelled out, but for line feeds. */
export const visible = (text) =>
  text.replace(
    /[\0-\t\v-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )

export function log(file, name, text) {
  const start = `[${name}] ${new Date().toISOString()} `
  const lines = visible(text.slice(0, MAX_ENTRY_CHARS).trimEnd()).replaceAll("\n", `\n${start}  `)
  try {
    if ((unchecked += start.length + lines.length) > CHECK_EVERY_CHARS) {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
      if (statSync(file, { throwIfNoEntry: false })?.size > MAX_FILE_BYTES) renameSync(file, `${file}.1`)
      unchecked = 0
    }
    appendFileSync(file, `${start}${lines}\n`, { mode: 0o600 })
  } catch {
    unchecked = Infinity // a log that cannot be written must not fail a call
  }
}

/** Replaces a file in the launcher's folder, in one step. It only saves time, so it may fail. */
export function store(/** @type {Launcher} */ launcher, name, value) {
  const file = launcher.folder + name
  try {
    writeFileSync(`${file}.${process.pid}`, JSON.stringify(value))
    renameSync(`${file}.${process.pid}`, file)
  } catch (error) {
    log(launcher.log, launcher.name, `could not update ${file}: ${error.code}`)
  }
}
