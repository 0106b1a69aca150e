import assert from "node:assert/strict"
import { execFileSync } from "node:child_process"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { test } from "node:test"
import { visible } from "../../src/opencode_hook_protocol/bridge/core/files.js"
import { Reasons } from "../../src/opencode_hook_protocol/bridge/core/reasons.js"
import { changedParts, textOf } from "../../src/opencode_hook_protocol/bridge/core/results.js"
import { quoted, WRAPPER, wrapperScript } from "../../src/opencode_hook_protocol/bridge/core/wrapper.js"

test("a replaced result keeps its images, and none of its text", () => {
  const image = { type: "image", data: "..." }
  const parts = [{ type: "text", text: "one" }, image, { type: "resource", resource: { text: "two" } }]
  assert.equal(textOf(parts), "one\ntwo")
  assert.deepEqual(changedParts(parts, { text: "new" }), [{ type: "text", text: "new" }, image])
  assert.equal(textOf(changedParts(parts, { prefix: "zero", suffix: "three" })), "zero\none\ntwo\nthree")
})

test("a wrapper's words and the command stay text, and the wrapper is not inherited", (context) => {
  const folder = mkdtempSync(`${tmpdir()}/it's `)
  context.after(() => rmSync(folder, { recursive: true }))
  const script = wrapperScript({ log: `${folder}/plugins.log` }, "/bin/sh")
  const run = (env) => execFileSync(script, ["-c", `printf %s "$A,$${WRAPPER}"`], { env, encoding: "utf8" })
  const odd = 'it\'s "$(echo no)" `echo no` *\n\\'
  assert.equal(run({ [WRAPPER]: quoted(["/usr/bin/env", `A=${odd}`]) }), `${odd},`)
  assert.equal(run({}), ",")
})

test("control and bidi characters are spelled out", () => {
  assert.equal(visible("a\u001b[2J\u202e\nb"), "a\\u001b[2J\\u202e\nb")
})

test("a text that is too long loses the whole of the word that is cut", async () => {
  const [reasons, filler] = [new Reasons(async () => ""), "word ".repeat(798)]
  reasons.prompted("s", `${filler}a-secret-across-the-cut`)
  reasons.said("s", "part", `a-secret-across-the-cut ${filler}`)
  const { last_prompt, agent_text } = await reasons.facts("s", "s")
  assert.deepEqual([last_prompt, agent_text], [filler, filler.trim()])
})
