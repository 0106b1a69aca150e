import assert from "node:assert/strict"
import { test } from "node:test"
import { relay } from "../../src/opencode_hook_protocol/bridge/core/relay.js"
import { failure } from "../../src/opencode_hook_protocol/bridge/core/worker.js"

/** A worker that gives these replies in turn, and then adds its instances to the state. */
function worker(...replies) {
  const trips = []
  async function request(_, { instances, state }) {
    trips.push(instances)
    const reply = replies.shift()
    if (reply instanceof Error) throw reply
    return reply ?? { state: { seen: [...(state.seen ?? []), ...instances] }, errors: {} }
  }
  return { request, trips }
}

const member = (instance, worker, error) => ({
  seat: () => ({ worker, instance, loading: error ? Promise.reject(error) : Promise.resolve() }),
  report: ({ message }) => `${instance}: ${message}`,
  log() {},
})

const reasons = ({ failures }) => failures.map(({ reason }) => reason)
const death = (facts) => failure("ended", { died: true, ...facts })

test("plugins of one worker share a trip, and the state passes on to the next worker", async () => {
  const [one, two] = [worker(), worker()]
  const { state } = await relay([member("a", one), member("b", two), member("c", one)], "before", {})
  assert.deepEqual([state.seen, one.trips], [["a", "c", "b"], [["a", "c"]]])
})

test("only the plugin that could not load, or whose handler failed, is named", async () => {
  const shared = worker({ state: {}, errors: { c: { code: 2, message: "raised" } } })
  const members = [member("a", shared, failure("bad options")), member("b", shared), member("c", shared)]
  assert.deepEqual(reasons(await relay(members, "before", {})), ["a: bad options", "c: raised"])
})

test("a plugin gets three tries in a worker of its own, and a shared one's death is free", async () => {
  const deaths = [death({ shared: true }), death(), death()]
  assert.deepEqual(reasons(await relay([member("a", worker(...deaths))], "before", {})), [])
  assert.deepEqual(reasons(await relay([member("a", worker(...deaths, death()))], "before", {})), [
    "a: ended",
  ])
})

test("a hang in a plugin's own worker fails its call, but not a request that waits for a person", async () => {
  const hanging = () => [member("a", worker(death({ hung: true })))]
  assert.deepEqual(reasons(await relay(hanging(), "before", {})), ["a: ended"])
  assert.deepEqual(reasons(await relay(hanging(), "remote", {}, {}, () => true)), [])
})

test("a blocked call goes no further", async () => {
  const next = worker()
  await relay([member("a", worker({ state: { block: "" }, errors: {} })), member("b", next)], "before", {})
  assert.deepEqual(next.trips, [])
})
