import { conformanceSuite } from '@nil-bench/checks/conformance'
import { connectInProcess, openSubject, REFERENCE_HINTS } from '@nil-bench/checks/subject'
import { buildReport, requirementsFor } from '@nil-bench/core'
import { runOf, stamp } from './runs.js'

/** Runs `work` on an in-process adapter, and closes it. */
export async function withSubject(factory, work, hints = REFERENCE_HINTS, ignore = undefined) {
  const subject = await openSubject(await connectInProcess(factory, 10_000), hints, undefined, ignore)
  try {
    return await work(subject)
  } finally {
    await subject.close()
  }
}

/** The plan and outcomes of a suite, run without vitest. */
export async function suiteRunOf(axis, suite, { only = () => true, thresholds = [], strict = false } = {}) {
  const outcomes = []
  for (const item of suite.cases.filter(only)) {
    for (let trial = 1; trial <= (item.trials ?? suite.trials); trial++) {
      const observed = await item
        .run(trial)
        .catch((error) => ({ status: 'errored', reason: error.message, isOwnError: true }))
      outcomes.push({ case: item.id, trial, ...observed })
    }
  }
  const caveats = [...suite.caveats, ...((await suite.finish?.()) ?? [])]
  const plan = {
    axis,
    suite: suite.name,
    stamp: { ...stamp, ...suite.stamp },
    planned: outcomes.length,
    trials: suite.trials,
    sample: '',
    live: suite.live,
    strict,
    caveats,
  }
  return {
    plan: { ...plan, requirements: requirementsFor(plan, suite.gating, thresholds) },
    expected: outcomes.length,
    outcomes,
  }
}

/** The report of suites, run without vitest. */
export async function reportOf(axis, suites, options) {
  const runs = []
  for (const suite of [suites].flat()) runs.push(await suiteRunOf(axis, suite, options))
  return Object.assign(buildReport(runOf(runs)), { outcomes: runs.flatMap(({ outcomes }) => outcomes) })
}

/** What a check finds on an adapter in its default eight trials, stopping at the first that breaks it. */
export function findingOf(factory, check, seed, { hints, ignore, fingerprint = /^/, test = check } = {}) {
  const find = async (subject) => {
    const item = conformanceSuite(subject, { seed }).cases.find(({ id }) => id === test)
    const isWanted = (found) => found.check === check && fingerprint.test(found.fingerprint)
    for (let trial = 1; trial <= 8; trial++) {
      const finding = (await item.run(trial)).findings?.find(isWanted)
      if (finding) return finding
    }
  }
  return withSubject(factory, find, hints, ignore)
}
