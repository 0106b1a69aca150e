// A stopwatch around the plugins that are listed between its two copies: hooks run in list order.
import { appendFileSync } from "node:fs"

const started = (globalThis[Symbol.for("bench.probe")] ??= new Map())

export function probe(end, file) {
  function mark(stage, id) {
    const now = performance.now()
    if (end === "first") return void started.set(stage + id, performance.now())
    appendFileSync(file, `${JSON.stringify({ stage, ms: now - started.get(stage + id) })}\n`)
    started.delete(stage + id)
  }
  return {
    id: `probe-${end}`,
    server: () => ({
      "tool.execute.before": (input) => mark("before", input.callID),
      "tool.execute.after": (input) => mark("after", input.callID),
    }),
    async setup(ctx) {
      for (const stage of ["before", "after"])
        await ctx.tool?.hook(`execute.${stage}`, (event) => mark(stage, event.id))
    },
  }
}
