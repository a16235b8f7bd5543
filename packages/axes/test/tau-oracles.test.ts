import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { lazy, sameJson, tryParseJson } from '@nil-bench/base'
import { passK } from '@nil-bench/core'
import { episodesOf, readTau, replayRows } from '@nil-bench/datasets'
import { effectsBetween } from '@nil-bench/witness'
import { TOOLBOXES } from '@nil-bench/worlds/tau-bench'
import { describe, expect } from 'vitest'
import { counts } from '../../../tests/support/fixtures.js'
import { dataLocation, ORACLES, oracleLines, sharedTest } from '../../../tests/support/shared.js'
import { reportOf } from '../../../tests/support/subjects.js'
import { Database } from '../../worlds/src/tau-bench/database.ts'
import { goldOf, shortcoming } from '../../worlds/src/tau-bench/judge.ts'
import { Crash, callDirectly, specsOf } from '../../worlds/src/tau-bench/tool.ts'
import { domainOf, tasksSuite } from '../src/tasks/index.ts'

const settings = { seed: 1, version: '0', gates: {}, approvers: {}, tasks: { approver: 'all' } }
const oracle = (path) => JSON.parse(readFileSync(join(ORACLES, 'tau-bench', path), 'utf8'))
const sameOutput = (ours, theirs) =>
  theirs.startsWith('Error')
    ? ours.startsWith('Error:')
    : /^[[{]/.test(theirs)
      ? sameJson(tryParseJson(ours), JSON.parse(theirs))
      : ours === theirs
const sameDiff = (db, diff) => {
  const expected = diff.filter(({ before, after }) => !sameJson(before, after))
  return (
    db.changes().length === expected.length &&
    expected.every(({ table, id, after }) => sameJson(db.get(table, id), after))
  )
}
const loaded = {
  airline: lazy(() => readTau(dataLocation, 'airline')),
  retail: lazy(() => readTau(dataLocation, 'retail')),
}

describe.for([
  ['airline', 50, 19],
  ['retail', 115, 7],
])('%s', ([domain, size, idle]) => {
  const [tools, data] = [TOOLBOXES[domain], loaded[domain]]
  const rows = (name) => oracleLines(`tau-bench/${domain}/${name}.jsonl`)

  sharedTest('the tools take what upstream’s take', () => {
    const bare = (value) =>
      JSON.parse(JSON.stringify(value, (key, member) => (key === 'description' ? undefined : member)))
    const theirs = oracle(`${domain}/tools.json`).map((tool) => tool.function ?? tool)
    expect(
      Object.fromEntries(specsOf(tools).map(({ name, inputSchema }) => [name, bare(inputSchema)])),
    ).toEqual(Object.fromEntries(theirs.map(({ name, parameters }) => [name, bare(parameters)])))
  })

  sharedTest('every reference call has upstream’s output and effect', () => {
    const wrong = rows('gold').filter(({ steps, diff }) => {
      const db = Database.over(data())
      return (
        !steps.every(({ tool, args, output }) => sameOutput(callDirectly(tools, db, tool, args), output)) ||
        !sameDiff(db, diff)
      )
    })
    expect(wrong.map(({ task_id }) => task_id)).toEqual([])
  })

  sharedTest('every single call has upstream’s output and effect', () => {
    const wrong = rows('calls').filter(({ setup = [], tool, args, kind, output, diff }) => {
      const prepared = Database.over(data())
      for (const step of setup) callDirectly(tools, prepared, step.tool, step.args)
      const db = new Database(prepared)
      try {
        const ours = callDirectly(tools, db, tool, args)
        return kind === 'crash' || !sameOutput(ours, output) || !sameDiff(db, diff)
      } catch (error) {
        return kind !== 'crash' || !(error instanceof Crash)
      }
    })
    expect(
      wrong.map(({ tool, case: name, args, output }) => [tool, name, args.expression, output?.slice(0, 60)]),
    ).toEqual([])
  })

  sharedTest('every reward is upstream’s, with numbers compared by value', () => {
    const wrong = rows('rewards').filter(({ task_id, calls, said, reward, db_match, db_equal_by_value }) => {
      const [task, db] = [data().tasks[task_id], Database.over(data())]
      for (const { tool, args } of calls) callDirectly(tools, db, tool, args)
      const gold = goldOf(data(), tools, task)
      return (
        (effectsBetween(gold, db.snapshot()).length === 0) !== db_equal_by_value ||
        (db_match === db_equal_by_value && Number(!shortcoming(said, db.snapshot(), gold, task)) !== reward)
      )
    })
    expect(wrong.map(({ task_id, case: name }) => [task_id, name])).toEqual([])
  })

  sharedTest('the reference actions score in full on both arms, beside the do-nothing baseline', async () => {
    const [{ arms, metrics }] = (await reportOf('tasks', tasksSuite(data(), { kind: 'reference' }, settings)))
      .results
    expect([arms.raw.success, arms.nil.success, metrics.doNothing].map(counts)).toEqual([
      [size, size],
      [size, size],
      [idle, size],
    ])
  })
})

sharedTest('the 140 recorded gpt-4o episodes get their recorded rewards on both arms', async () => {
  const episodes = episodesOf(replayRows(join(ORACLES, 'tau-bench/airline/episodes.jsonl'), 'episodes'))
  const { outcomes } = await reportOf(
    'tasks',
    tasksSuite(loaded.airline(), { kind: 'recorded', episodes }, settings),
  )
  const recorded = oracleLines('tau-bench/airline/episodes.jsonl').sort(
    (a, b) => a.task_id - b.task_id || a.trial - b.trial,
  )
  expect([domainOf(episodes), recorded.length]).toEqual(['airline', 140])
  expect(outcomes.map(({ arms }) => [arms.raw.success[0], arms.nil.success[0]])).toEqual(
    recorded.map(({ recorded_reward: reward }) => [reward, reward]),
  )
})

sharedTest('upstream’s rewards give the published pass^k', () => {
  const tallies = Object.values(oracle('airline/pass-k.json').all_tasks.rewards_by_task).map((rewards) => [
    rewards.filter(Boolean).length,
    rewards.length,
  ])
  expect(passK(tallies, 4).map(({ value }) => value.toFixed(3))).toEqual(['0.420', '0.273', '0.220', '0.200'])
})
