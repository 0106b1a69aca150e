// Carrying out a change to a tool's result: a `prefix`, a `suffix`, and any other `text`.

export const joined = ({ prefix = "", text = "", suffix = "" }) =>
  [prefix, text, suffix].filter(Boolean).join("\n\n")

/** An MCP server may also send text as an embedded resource. */
const wordsOf = (part) => (part.type === "text" ? part.text : part.resource?.text)

export const textOf = (parts) => parts.flatMap((part) => wordsOf(part) ?? []).join("\n")

/** For a result in parts. Images and the like stay. */
export function changedParts(parts, { prefix, text, suffix }) {
  const part = (text) => (text ? [{ type: "text", text }] : [])
  const others = () => parts.filter((each) => wordsOf(each) === undefined)
  const middle = text === undefined ? parts : [{ type: "text", text }, ...others()]
  return [...part(prefix), ...middle, ...part(suffix)]
}
