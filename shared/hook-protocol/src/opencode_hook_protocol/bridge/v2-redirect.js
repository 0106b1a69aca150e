// Keeps a redirected change under the permissions of its original paths on 2.x: each check of the
// new paths is answered by making the same check of the old ones, which may prompt.
import { OUTSIDE, outsidePattern } from "./rules.js"

/** Returns a handler for the call's `evaluate` events, which says whether it dealt with one. */
export function standIn(ctx, place, pairs) {
  const paths = pairs.map(({ from }) => from)
  let outside = [...new Set(paths.filter((path) => !place.inside(path)).map(outsidePattern))]
  let asking = false

  async function check({ sessionID, agent, source, action, metadata }) {
    const assert = (request) => ctx.permission.assert({ sessionID, agent, source, ...request })
    if (outside.length) await assert({ action: OUTSIDE, resources: outside, save: outside })
    outside = []
    if (action === "edit")
      await assert({ action, resources: [...new Set(paths.map(place.resource))], save: ["*"], metadata })
  }

  return async (event) => {
    // The checks made here come back through the same hook, and go down the chain like any other.
    if (asking || ![OUTSIDE, "edit"].includes(event.action)) return false
    asking = true
    try {
      await check(event)
      event.effect = "allow"
    } catch (error) {
      if (error?._tag === "Permission.DeclinedError") throw error // a bare reject ends the turn
      Object.assign(event, { effect: "deny", message: error?.message ?? String(error) })
    } finally {
      asking = false
    }
    return true
  }
}
