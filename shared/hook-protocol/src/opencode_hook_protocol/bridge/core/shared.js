// What the bridges of all installations share. It lives in globalThis, which unlike module state
// also survives a 2.x reload. Whatever passes from one installation to another is JSON text.

/** Raised whenever bridges could no longer read each other's messages. */
export const GENERATION = 2

function inGlobal(name, initial) {
  globalThis[Symbol.for(`opencode-hook-protocol.${name}`)] ??= initial
  return globalThis[Symbol.for(`opencode-hook-protocol.${name}`)]
}

/** A value that the bridges of this generation share. */
export const inGeneration = (name, initial) => inGlobal(`${GENERATION}.${name}`, initial)

/** @type {Map<unknown, Set<(message: string) => Promise<string>>>} For each project, its hubs. */
export const projects = inGeneration("projects", new Map())

/** @type {WeakMap<object, Promise<string>>} */
const outcomes = inGeneration("outcomes", new WeakMap())

/** Every hub's hook gets the host's object for an event. Only the first does `work`. */
export async function once(hostObject, work) {
  if (!outcomes.has(hostObject)) outcomes.set(hostObject, work().then(JSON.stringify))
  return JSON.parse(/** @type {string} */ (await outcomes.get(hostObject)))
}

/** The objects of one installation, which no other one touches. */
export const installation = (/** @type {Launcher} */ { environment }) =>
  inGlobal(`${GENERATION} ${environment}`, {
    hubs: new Map(),
    workers: new Map(),
    memories: new Map(),
    apart: false,
  })

// The one thing that every generation must keep as it is: the generation of each plugin, by name.
const generations = inGlobal("generations", new Map())

export const enrol = (name) => generations.set(name, GENERATION)

/** A plugin whose bridge is too new to work with this one, if there is any. */
export const newerPlugin = () => [...generations].find(([, generation]) => generation > GENERATION)?.[0]
