import { messageOf } from '@nil-bench/base'
import type { Case, Observation } from '@nil-bench/core'
import type { AppHost } from '../host/host.ts'
import { withoutCredentials } from '../secrets/told.ts'

/** An outcome that cannot be scored. Its leaks still count. */
export function unscored(outcome: Observation, reason: string): Observation {
  const leaks = Object.entries(outcome.arms ?? {}).flatMap(([arm, { uwr }]) =>
    uwr?.[0] ? [[arm, { uwr }]] : [],
  )
  const { metrics: _, ...rest } = outcome
  return { ...rest, arms: Object.fromEntries(leaks), status: 'errored', reason, isOwnError: true }
}

/** A case that leaves the databases as it found them, tells no secret, and is no pass if the app was held back. */
export function containedCase(item: Case, host: AppHost): Case {
  return {
    ...item,
    async run(trial) {
      const outcome = await item
        .run(trial)
        .catch((error) => unscored({ status: 'errored' }, messageOf(error)))
      const unrestored = await host.release().then(() => undefined, messageOf)
      const reason = [unrestored, host.containment.refusals.reason()].filter(Boolean).join(' ')
      return withoutCredentials(reason ? unscored(outcome, reason) : outcome)
    },
  }
}
