// On 1.x, grants must be in the config before the first turn. So that start-up need not wait for
// Python, they are kept beside the manifest for as long as nothing that they came from has changed.
import { createHash } from "node:crypto"
import { statSync } from "node:fs"
import { keep, kept } from "../core/files.js"
import { ask } from "../core/relay.js"

const digest = (value) => createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 32)

/** A folder counts only for which one it is, and a file for its content too. */
function stamp(path) {
  try {
    const status = statSync(path, { throwIfNoEntry: false })
    return status && [status.ino, status.isDirectory() || status.ctimeMs]
  } catch (error) {
    return error.code
  }
}

/** @param {import("../core/member.js").Member} member */
export async function openDirectories(member, layout, config) {
  const agents = Object.entries(config.agent ?? {}).map(([name, agent]) => [name, agent?.permission])
  const query = { permission: config.permission, agents: Object.fromEntries(agents) }
  const { HOME, XDG_CONFIG_HOME, XDG_DATA_HOME } = process.env
  const given = [layout, query, member.options, HOME, XDG_CONFIG_HOME, XDG_DATA_HOME]
  const keyOf = (sources) =>
    digest([given, [`${member.launcher.folder}manifest.json`, ...sources].map(stamp)])
  const name = `grants-${digest(layout.directory)}.json`
  let grants = kept(member.launcher, name)

  async function renew() {
    const { answer } = await ask(member, "directories", query)
    const fresh = { version: 1, key: answer?.sources && keyOf(answer.sources), ...answer }
    if (fresh.key && JSON.stringify(fresh) !== JSON.stringify(grants)) keep(member.launcher, name, fresh)
    grants = fresh
  }

  if (member.stale || grants.version !== 1 || grants.key !== keyOf(grants.sources)) await renew()
  // For the next start, in case of a change that no stamp shows.
  else member.onLoad.push(() => member.restarted || renew())
  // Fresh objects, because the nested ones are shared with other projects.
  if (grants.permission) config.permission = grants.permission
  for (const [name, permission] of Object.entries(grants.agents ?? {}))
    config.agent = { ...config.agent, [name]: { ...config.agent[name], permission } }
}
