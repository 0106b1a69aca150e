// Tool calls on their way to Python, and verdicts on their way back. `dialect` is the host's
// table: the neutral name of each built-in tool, and of each argument that it spells otherwise.

const neutral = (dialect, argument) => dialect.arguments.get(argument) ?? argument

/** `ShellCall.tools`, from pairs of a tool's name and its JSON Schema. */
export function toolbox(dialect, schemas) {
  const tools = {}
  for (const [name, schema] of schemas) {
    if (!dialect.tools.has(name)) continue
    const pairs = Object.keys(schema?.properties ?? {}).map((key) => [neutral(dialect, key), key])
    tools[dialect.tools.get(name)] = { name, arguments: Object.fromEntries(pairs) }
  }
  return tools
}

async function consult(instance, host, stage, { tool, id, session, input }) {
  const kind = host.dialect.tools.get(tool)
  if (!kind || !(await instance.wants(`${stage}.${kind}`))) return
  const data = { id, session, command: input?.command, workdir: input?.workdir }
  data.tools = await host.tools(session)
  return instance.ask(`${stage}.${kind}`, data)
}

/** Throws if the call must not run; both hosts hand the message to the model. */
export async function before(instance, host, call) {
  const answer = await consult(instance, host, "before", call)
  if (answer?.verdict === "block") throw new Error(answer.reason)
  if (answer?.verdict === "failed" && instance.refuses)
    throw new Error(`This call was not run, because the plugin that checks it failed. ${answer.reason}`)
}

/** The `{prefix, suffix}` to put around the tool's result, if any. */
export async function after(instance, host, call) {
  const answer = await consult(instance, host, "after", call)
  if (answer?.verdict === "amend") return answer
  if (answer?.verdict === "failed" && instance.refuses) return { suffix: answer.reason }
}

export const amended = ({ prefix, suffix }, text) => [prefix, text, suffix].filter(Boolean).join("\n\n")
