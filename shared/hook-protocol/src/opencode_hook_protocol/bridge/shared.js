// What the bridges of all plugins share, whichever environments they come from. It lives in
// globalThis, which unlike module state also survives a 2.x reload.
import { Recent } from "./recent.js"

/** Raised whenever bridges could no longer use each other's objects. */
export const GENERATION = 1

export const shared = (globalThis[Symbol.for(`opencode-hook-protocol.${GENERATION}`)] ??= {
  /** By Python environment. */
  workers: new Map(),
  /** The plugin instances of each project. */
  projects: new Map(),
  /** What the chain made of a permission request, by the host's object for it. */
  outcomes: new WeakMap(),
  /** The 2.x requests that are not to be put to anyone elsewhere, or not again. */
  localOnly: new Recent(1000),
  /** Redirected calls that have not ended, so that every plugin judges the call that the agent made. */
  redirects: new Map(),
})

// The one thing that every generation must keep as it is: the generation of each plugin, by name.
const generations = (globalThis[Symbol.for("opencode-hook-protocol.generations")] ??= new Map())

export const enrol = (name) => generations.set(name, GENERATION)

/** A plugin whose bridge is too new to work with this one, if there is any. */
export const newerPlugin = () => [...generations].find(([, generation]) => generation > GENERATION)?.[0]
