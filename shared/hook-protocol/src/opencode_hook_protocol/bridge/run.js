// Recognising `opencode run`, which rejects every prompt within milliseconds.
import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"

const VERBS = ["run", "serve", "web", "acp", "attach", "--prompt"]

export const isRun = (argv) => argv.find((word) => VERBS.includes(word)) === "run"

let standalone

/** On 2.x. The shared service cannot tell which of its clients are runs. */
export function servesStandaloneRun() {
  const parent = () =>
    process.platform === "linux"
      ? readFileSync(`/proc/${process.ppid}/cmdline`, "utf8").split("\0")
      : execFileSync("ps", ["-o", "args=", "-p", `${process.ppid}`], { encoding: "utf8" }).split(/\s/)
  return (standalone ??= process.argv.includes("--stdio") && isRun(parent()))
}
