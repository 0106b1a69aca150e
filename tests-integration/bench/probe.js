// A stopwatch around each hook and tool of one plugin, which it loads in that plugin's place.
import { spawn } from "node:child_process"
import { appendFileSync, readFileSync } from "node:fs"

let cat
/** The least that any plugin in another process could cost: one line to `cat` and back. */
const echo = () =>
  new Promise((resolve) => {
    cat ??= spawn("cat")
    cat.stdout.once("data", resolve)
    cat.stdin.write("\n")
  })

export function probe(plugin, planFile, marksFile) {
  const timed =
    (stage, hook) =>
    async (...args) => {
      const plan = JSON.parse(readFileSync(planFile, "utf8"))
      if (plan.stage !== stage) return hook(...args)
      const copies = Array.from({ length: plan.repeats }, () => args.map((arg) => ({ ...arg })))
      const runs = []
      for (const each of [args, ...copies]) {
        const start = performance.now()
        const [outcome] = await Promise.allSettled([plan.echo ? echo() : hook(...each)])
        runs.push({ ...outcome, ms: performance.now() - start })
      }
      appendFileSync(marksFile, `${JSON.stringify(runs.map(({ ms }) => ms))}\n`)
      if (runs[0].status === "rejected") throw runs[0].reason
      return runs[0].value
    }
  const timedTool = (tool) => ({ ...tool, execute: timed("tool", tool.execute) })
  const hooking = (api) => ({
    ...api,
    hook: (name, hook) => api.hook(name, timed(name.replace("execute.", ""), hook)),
  })

  return {
    id: plugin.id,
    async server(...args) {
      const hooks = await plugin.server(...args)
      for (const stage of ["before", "after"].filter((stage) => hooks[`tool.execute.${stage}`]))
        hooks[`tool.execute.${stage}`] = timed(stage, hooks[`tool.execute.${stage}`])
      for (const name in hooks.tool) hooks.tool[name] = timedTool(hooks.tool[name])
      return hooks
    },
    setup(ctx) {
      if (!ctx.tool) return
      const transform = (edit) =>
        ctx.tool.transform((tools) => edit({ ...tools, add: (tool) => tools.add(timedTool(tool)) }))
      return plugin.setup({
        ...ctx,
        tool: { ...hooking(ctx.tool), transform },
        permission: hooking(ctx.permission),
      })
    },
  }
}
