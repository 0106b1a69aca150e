// Keeps a redirected change under the permissions of its original paths on 1.x, where a hook cannot
// raise a prompt: a prompt about the new path stands in for the old one's, or else is waived.
import { resolve } from "node:path"
import { OUTSIDE, effectOf, judge, outsidePattern } from "./rules.js"

/** Throws if the change must not go ahead. Returns whether to approve a request that it raises. */
export function standIn(rules, approved, place, pairs) {
  const all = [...rules, ...approved]
  const asks = (path) => ({
    pattern: outsidePattern(path),
    outside: !place.inside(path) && effectOf(all, OUTSIDE, outsidePattern(path)) === "ask",
    edit: effectOf(all, "edit", place.resource(path)) === "ask",
  })
  for (const { from } of pairs)
    if (judge(rules, place, resolve(from), "edit") === "deny")
      throw new Error(`The user's rules deny changing ${from}.`)
  const sides = pairs.map(({ from, to }) => ({ from: asks(resolve(from)), to: asks(resolve(to)) }))
  const editPromptNeeded = sides.some(({ from, to }) => from.edit || (from.outside && !to.outside))
  if (editPromptNeeded && !sides.some(({ to }) => to.edit)) {
    const { from, to } = pairs.find((pair) => pair.from !== pair.to)
    throw new Error(
      `Nothing was changed. A change to ${from} needs the person's approval, but it belongs in ${to}, ` +
        "about which OpenCode 1.x would not ask. Ask the person how to go on.",
    )
  }
  return ({ permission, patterns }) =>
    permission === "edit"
      ? !editPromptNeeded
      : permission === OUTSIDE && !sides.some(({ from, to }) => from.outside && patterns.includes(to.pattern))
}
