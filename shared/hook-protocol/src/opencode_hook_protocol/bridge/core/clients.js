// Clients that answer every permission request by themselves, such as a window in auto mode. Where
// such a request cannot be held, nobody elsewhere is asked, since no answer could come in time.
import { setTimeout as sleep } from "node:timers/promises"

// No person reads a prompt and answers it so soon.
const INSTANT_MS = 300
const WAIT_MS = 1000
const NOTICE = "A client answers permission requests by itself, so no answer from elsewhere can count."
const ADVICE = {
  1: "Turn auto-approve off in the window, or use `opencode run` without `--attach`.",
  2: 'To hold them until one comes, set "localPrompt": false in the options of this plugin.',
}

export class Clients {
  #hub
  #lastWasInstant = false

  /** @param {import("./hub.js").Hub} hub */
  constructor(hub) {
    this.#hub = hub
  }

  get #windows() {
    return [...this.#hub.presences.values()].flatMap((presence) => presence.windows)
  }

  windowsOn(session) {
    return this.#windows.filter((window) => window.session === session)
  }

  /**
   * Lets a client answer first, but only where there is a sign that one will. The hosts do not say
   * when auto mode is switched on, so one sign is how the last request ended.
   * @param {Promise<import("./prompts.js").Ending>} ending
   */
  async giveWay(ending) {
    const learned = ending.then(({ by, ms }) => by === "person" && this.#answered(ms < INSTANT_MS))
    if (!this.#lastWasInstant && !this.#windows.some(({ auto }) => auto)) return
    this.#lastWasInstant = false
    await Promise.race([learned, sleep(WAIT_MS, undefined, { ref: false })])
  }

  #answered(instantly) {
    this.#lastWasInstant = instantly
    if (!instantly) return
    for (const member of this.#hub.wanting("remote"))
      member.sayOnce(`${NOTICE} ${ADVICE[this.#hub.host.layout.major]}`, "warning")
  }
}
