// Makes 2.x ask about outside directories, which it allows by default.
import { realpath } from "node:fs/promises"
import { homedir, tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { ask } from "../core/relay.js"

export const OUTSIDE = "external_directory"
const rule = (resource, effect) => ({ action: OUTSIDE, resource, effect })

/** The folders that OpenCode itself points agents to. */
async function hostFolders(ctx) {
  const data = join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode")
  const [skills, references] = await Promise.all([ctx.skill.list(), ctx.reference.list()])
  return [
    join(data, "tool-output"),
    join(data, "shell"),
    // The model is told the real path, which differs where the temp folder is behind a link.
    ...[tmpdir(), await realpath(tmpdir()).catch(tmpdir)].map((folder) => join(folder, "opencode")),
    join(homedir(), ".opencode", "plan"),
    // A skill that is one loose file has no folder of its own.
    ...skills.data.filter(({ path }) => path.endsWith("/SKILL.md")).map(({ path }) => dirname(path)),
    ...references.data.map(({ path }) => path),
  ]
}

async function askOutside(ctx) {
  const rules = [
    rule("*", "ask"),
    ...(await hostFolders(ctx)).map((folder) => rule(join(folder, "*"), "allow")),
  ]
  await ctx.agent.transform((agents) => {
    for (const { id } of agents.list())
      agents.update(id, ({ permissions }) => {
        // Straight after the built-in allow, and so before every rule of the user's.
        const builtIn = id === "explore" ? permissions.findIndex(({ action }) => action === OUTSIDE) : 0
        permissions.splice(Math.max(builtIn, 0) + 1, 0, ...rules)
      })
  })
}

/** Returns what to await before each tool call. During `setup` the configured agents do not exist yet. */
export function narrowing(member, ctx) {
  let done
  function forget() {
    done = undefined
  }
  async function narrow() {
    const { answer, failure } = await ask(member, "directories", {})
    const narrows = answer?.opens || failure
    // If it has opened nothing yet, it is asked again after each of its commands.
    member.onCommand = narrows ? [] : [forget]
    if (narrows) await askOutside(ctx)
  }
  return () => {
    done ??= narrow().catch((error) => {
      forget() // this call is refused, and the next one tries again
      throw error
    })
    return done
  }
}
