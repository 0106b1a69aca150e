// Takes one message to the workers of some plugins: one trip, unless the plugins have been put apart.
import { fromPython } from "./worker.js"

const MAX_DEATHS = 3

/** @typedef {import("./member.js").Member} Member */

/**
 * Each worker gets the `state` that the last one left. Never rejects.
 * @param {Member[]} members
 * @param {() => boolean} [wanted] A request that waits for a person says if it still does.
 * @returns {Promise<{state: any, failures: {member: Member, reason: string}[]}>}
 */
export async function relay(members, method, data, state = {}, wanted = undefined) {
  const failures = []
  const left = new Map(members.map((member) => [member, 0]))

  function settle(member, /** @type {Failure | undefined} */ error) {
    // A shared worker's death counts against nobody, since the next try shows whose fault it was.
    const deaths = (left.get(member) ?? 0) + (error?.shared ? 0 : 1)
    const hopeless = deaths === MAX_DEATHS || (error?.hung && !error.shared && !wanted)
    if (error?.died && !hopeless) {
      member.log(`${error.message}; starting another`)
      return left.set(member, deaths)
    }
    left.delete(member)
    if (error) failures.push({ member, reason: member.report(error) })
  }

  while (left.size && state.block === undefined && wanted?.() !== false) {
    // Every seat is taken now, so that workers which must start do so side by side.
    const seats = [...left.keys()].map((member) => ({ member, ...member.seat() }))
    const loads = seats.map(({ loading }) => loading.catch((error) => error))
    const { worker } = seats[0]
    const group = []
    for (const [index, seat] of seats.entries()) {
      const error = seat.worker === worker && (await loads[index])
      if (error) settle(seat.member, error)
      else if (seat.worker === worker) group.push(seat)
    }
    if (!worker || !group.length) continue
    try {
      const reply = await worker.request(method, {
        instances: group.map((seat) => seat.instance),
        data,
        state,
      })
      state = reply.state
      for (const { member, instance } of group)
        settle(member, reply.errors[instance] && fromPython(reply.errors[instance]))
    } catch (error) {
      for (const { member } of group) settle(member, error)
    }
  }
  return { state, failures }
}

/**
 * One plugin's `answer`, or the `failure` that kept it from giving one.
 * @param {Member} member
 * @param {() => boolean} [wanted]
 */
export async function ask(member, topic, data, wanted) {
  const { state, failures } = await relay([member], topic, data, {}, wanted)
  return { answer: state.answer, failure: failures[0]?.reason }
}
