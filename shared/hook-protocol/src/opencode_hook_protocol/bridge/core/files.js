// The files that the bridge writes. All plugins share one log, since 2.x has no log API and stderr
// garbles the 1.x screen.
import { appendFileSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"

const MAX_FILE_BYTES = 5 << 20
const MAX_ENTRY_CHARS = 16 << 10
const CHECK_EVERY_CHARS = 64 << 10
let unchecked = Infinity

/** It holds the log, and the bridge's other files that belong to no one plugin. */
export const stateFolder = (/** @type {Launcher} */ launcher) => dirname(launcher.log)

/** Text with its control and bidi characters spelled out, but for line feeds. */
export const visible = (text) =>
  text.replace(
    // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
    /[\0-\t\v-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )

export function log(file, name, text) {
  const start = `[${name}] ${new Date().toISOString()} `
  const lines = visible(text.slice(0, MAX_ENTRY_CHARS).trimEnd()).replaceAll("\n", `\n${start}  `)
  try {
    unchecked += start.length + lines.length
    if (unchecked > CHECK_EVERY_CHARS) {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
      if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MAX_FILE_BYTES)
        renameSync(file, `${file}.1`)
      unchecked = 0
    }
    appendFileSync(file, `${start}${lines}\n`, { mode: 0o600 })
  } catch {
    unchecked = Infinity // a log that cannot be written must not fail a call
  }
}

/** Puts the file in place in one step, since other OpenCode processes read it. */
export function replaceFile(file, text, mode = 0o666) {
  writeFileSync(`${file}.${process.pid}`, text, { mode })
  renameSync(`${file}.${process.pid}`, file)
}

/** Keeps one of Python's answers in the launcher's folder. That only saves time, so it may fail. */
export function keep(/** @type {Launcher} */ launcher, name, value) {
  try {
    replaceFile(launcher.folder + name, JSON.stringify(value))
  } catch (error) {
    log(launcher.log, launcher.name, `could not update ${launcher.folder}${name}: ${error.code}`)
  }
}

/** What `keep` has kept, or nothing if that is missing or damaged. */
export function kept(/** @type {Launcher} */ launcher, name) {
  try {
    return JSON.parse(readFileSync(launcher.folder + name, "utf8"))
  } catch {
    return {}
  }
}
