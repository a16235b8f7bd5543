import type { Accepted, Case, Suite } from '@nil-bench/core'
import { closing } from '../subject/closing.ts'
import { stampOf } from '../subject/open-subject.ts'
import { profilesOf } from '../subject/profiles.ts'
import type { Subject } from '../subject/subject.ts'
import { ONLY_DECLARED, seesOnlyDeclared } from '../subject/undeclared.ts'
import { Workbench } from '../subject/workbench.ts'
import { CHECK_IDS, CHECKS } from './checks.ts'
import { settingIn } from './needs.ts'
import { Session } from './session.ts'

export { CHECK_IDS, CHECKS } from './checks.ts'

const SELF_REPORTED =
  'No witness is set, so every result is self-reported: it rests on the adapter’s own reads, and a write elsewhere would go unseen. No curated verb is tested.'

/** Wraps a case so that a not-exercised outcome names the missing setting. */
function withNeeds(item: Case, subject: Subject): Case {
  return {
    ...item,
    async run(trial) {
      const observed = await item.run(trial)
      const needs = observed.status === 'not-exercised' && settingIn(observed.reason ?? '', subject)
      return needs ? { ...observed, needs } : observed
    },
  }
}

export function conformanceSuite(
  subject: Subject,
  {
    seed,
    trials = 8,
    accepted = [],
  }: { seed: number; trials?: number | undefined; accepted?: Accepted['findings'] },
): Suite {
  const bench = new Workbench(subject, seed)
  const session = new Session(bench, seed, trials)
  const { lastCase, finish } = closing(bench, session.survey, accepted)
  const mark = subject.witness ? '' : ', self-reported'
  const checks = CHECK_IDS.map((id) => {
    const { level, spec, title } = CHECKS[id]
    return {
      id,
      title: `(${level}${spec ? ` ${spec}` : ''}${mark}) ${title}`,
      run: (trial: number) => session.run(id, trial),
    }
  })
  const machine = {
    id: 'machine',
    title: `(core${mark}) any commands in any order`,
    run: (trial: number) => session.run('machine', trial),
  }
  return {
    name: 'adapter',
    stamp: stampOf(subject),
    live: false,
    concurrent: false,
    trials,
    gating: { measures: [{ metric: 'held' }], gatedArms: [], defaults: [] },
    caveats: subject.witness ? (seesOnlyDeclared(subject) ? [ONLY_DECLARED] : []) : [SELF_REPORTED],
    // The late replay runs last, so that as many commits as possible precede it.
    cases: [...checks.slice(0, -1), machine, ...checks.slice(-1), lastCase].map((item) =>
      withNeeds(item, subject),
    ),
    finish: async () => [...(await finish()), ...session.notes(), ...profilesOf(bench).notes()],
  }
}
