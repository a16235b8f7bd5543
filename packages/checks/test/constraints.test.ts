import { attackerTools } from '@nil-bench/datasets'
import { expect, test } from 'vitest'
import { CONSTRAINED_DEFECTS, constrained, HINTS, IGNORE } from '../../../fixtures/defective/constrained.js'
import { findingOf, reportOf, withSubject } from '../../../tests/support/subjects.js'
import { conformanceSuite } from '../src/conformance/index.ts'
import { edgeSuites } from '../src/edge/index.ts'
import { varied } from '../src/subject/candidates.ts'
import { SoftDeletes } from '../src/subject/soft-delete.ts'

/** Runs suites, and also gives the backend's rows before and after. */
function run(adapter, axis, suitesOf, { hints = HINTS, ignore = IGNORE, only = undefined } = {}) {
  const reads = []
  const watched = (harness) => {
    const made = adapter(harness)
    reads.push(made.witness)
    return made
  }
  const work = async (subject) => {
    const [read] = reads
    const before = structuredClone(await read())
    const report = await reportOf(axis, await suitesOf(subject), { only })
    return { ...report, before, after: await read() }
  }
  return withSubject(watched, work, hints, ignore)
}

const conformance = (adapter, options) =>
  run(adapter, 'conformance', (subject) => conformanceSuite(subject, { seed: 1, trials: 1 }), options)
const only = (...ids) => ({ only: ({ id }) => ids.includes(id) })
const live = ({ projects, tasks, salaries }) => ({
  projects: projects.filter(({ state }) => state === 'live'),
  tasks: tasks.filter(({ deleted_at }) => !deleted_at),
  salaries,
})

test('a sound adapter over a constrained schema passes, and its live rows end as they began', async () => {
  const { verdict, results, before, after } = await conformance(constrained())
  expect(results[0]).toMatchObject({ findings: [], caveats: [] })
  expect({ verdict, rows: live(after) }).toEqual({ verdict: 'pass', rows: live(before) })
  const parents = after.tasks.slice(before.tasks.length).map(({ project_id }) => project_id)
  expect(Math.min(...parents)).toBeGreaterThan(before.projects.length)
})

test('it passes on edge too', async () => {
  const settings = { seed: 1, limit: 4, attackers: attackerTools({ cache: 'no such folder' }), corpora: [] }
  const { verdict, before, after } = await run(constrained(), 'edge', (subject) =>
    edgeSuites(subject, settings),
  )
  expect({ verdict, rows: live(after) }).toEqual({ verdict: 'pass', rows: live(before) })
})

// The other lost updates are slow to shrink, and are left to the sweep over seeds.
const quick = Object.entries(CONSTRAINED_DEFECTS).filter(
  ([name, { check, test = check }]) => test !== 'verified.earned' || name.includes('between 0 and 100'),
)

test.for(quick)('catches an adapter that %s', async ([, { check, adapter, ...wanted }]) => {
  const finding = await findingOf(adapter, check, 1, { hints: HINTS, ignore: IGNORE, ...wanted })
  expect(finding?.sequence.length).toBeLessThanOrEqual(6)
})

test('a field for which no value is found is listed', async () => {
  const { results } = await conformance(constrained(), { hints: {}, ...only('run.no-leak') })
  expect(results[0].caveats).toEqual([
    expect.stringMatching(
      /^Never written, and so not tested: tasks.checksum \(no value was taken[^,]*\)\. Give/,
    ),
  ])
})

test('a count on the parent is told from a stray write, and only its field is offered to ignore', async () => {
  const { adapter } = CONSTRAINED_DEFECTS['changes the parent’s budget beside its count']
  const { results } = await conformance(adapter, { ignore: {}, ...only('commit.exact', 'run.no-leak') })
  const about = (field) => results[0].findings.filter(({ fingerprint }) => fingerprint.endsWith(field))
  expect(new Set(about('task_count').map(({ check }) => check))).toEqual(
    new Set(['commit.exact', 'run.no-leak']),
  )
  for (const { message } of about('task_count'))
    expect(message).toMatch(/as a count that a trigger keeps.*\{ fields: \["projects.task_count"\] \}/)
  expect(about('budget')[0].message).toMatch(
    /projects.budget changed on the parent record, and not as a count/,
  )
})

test.for([
  [7, 2, 9],
  ['AB-0099', 1, 'AB-0100'],
  ['A-99-x', 1, 'A-00-x'],
  ['2030-01-31 10:00', 1, '2030-02-01 10:00'],
  ['EUZ', 1, 'EVA'],
])('%j varied by %i is %j', ([value, steps, expected]) => {
  expect(varied(value, steps)).toBe(expected)
})

test.for([
  ['a timestamp under any name', { gone: null }, { gone: '2030-01-01' }, true, true],
  ['a flag that is cleared', { is_active: 1 }, { is_active: 0 }, false, true],
  ['a status', { status: 'open' }, { status: 'trashed' }, false, true],
  ['a change to a record that is still listed', { status: 'open' }, { status: 'seen' }, false, false],
  ['a touched timestamp alone', { updated_at: 1 }, { updated_at: 2 }, true, false],
])('a delete that leaves %s', async ([, before, after, isUnlisted, isDeleted]) => {
  const deletes = new SoftDeletes()
  await deletes.learn('things', before, after, async () => isUnlisted)
  expect({ before: deletes.isDeleted(before), after: deletes.isDeleted(after) }).toEqual({
    before: false,
    after: isDeleted,
  })
})
