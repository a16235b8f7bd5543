import { deriveSeed, lazy, listSome, publicUrl, sum, UsageError, unique } from '@nil-bench/base'
import { type Finding, type Observation, once } from '@nil-bench/core'
import type { Effect } from '@nil-bench/witness'
import fc from 'fast-check'
import { curlScript } from '../subject/curl.ts'
import type { Subject } from '../subject/subject.ts'
import { cannotWrite, type Profile, type Survey, survey, writableTargets } from '../subject/survey.ts'
import { Workbench } from '../subject/workbench.ts'
import { CHECKS, type CheckId, type Violation } from './checks.ts'
import type { Command } from './commands.ts'
import { Episode } from './episode.ts'
import { perform } from './perform.ts'
import { machine, SCENARIOS, type Setting } from './scenarios.ts'
import { shrink } from './shrink.ts'

type TestId = CheckId | 'machine'

interface Failure {
  /** The commands up to and including the one that broke the check. */
  commands: Command[]
  episode: Episode
  violation: Violation
}

/** These tests run arbitrary commands, so they report any core check that fails. */
const OPEN_ENDED: TestId[] = ['machine', 'describe.committable']
/** These checks depend on a race, so a failure may take several rounds to reproduce. */
const RACY: CheckId[] = ['commit.overlap', 'commit.timeout', 'commit.crash']
const RACE_ROUNDS = 12
/** These tests run on every target. The others run on one target per trial. */
const ON_EVERY_TARGET: TestId[] = ['verified.earned']
const RESTARTING: TestId[] = ['commit.crash', 'commit.restart']
const COMMITS_BEFORE_LATE_REPLAY = 300

/** One conformance run against one adapter. */
export class Session {
  readonly #bench: Workbench
  readonly #seed: number
  readonly #trials: number
  /** Each check is shrunk once, however many trials break it. */
  readonly #findings = new Map<CheckId, Finding>()
  /** The run's first commit, kept to be replayed after all the others. */
  #firstCommit: Episode | undefined
  #hasBegun = false

  constructor(subject: Subject, seed: number, trials: number) {
    this.#bench = new Workbench(subject, seed)
    this.#seed = seed
    this.#trials = trials
  }

  readonly #survey = lazy(async () => {
    this.#hasBegun = true
    const found = await survey(this.#bench)
    const [profile] = found.profiles
    if (!profile && Object.keys(this.#bench.subject.hints.verbs ?? {}).length === 0)
      return { ...found, obstacle: cannotWrite(found) }
    await this.#makeFirstCommit(profile)
    return { ...found, obstacle: undefined }
  })

  async #makeFirstCommit(profile: Profile | undefined): Promise<void> {
    this.#firstCommit = new Episode(this.#bench, profile)
    await perform(this.#firstCommit, { do: 'write', write: { op: 'create' } })
  }

  async #sweep(): Promise<void> {
    const { isScaffold } = await this.#survey()
    const isFirstCommit = ({ target, id }: Effect) =>
      target === this.#firstCommit?.profile?.target && this.#firstCommit.records.some(({ key }) => key === id)
    await this.#bench.sweep((record) => isScaffold(record) || isFirstCommit(record))
  }

  /** Runs commands until one breaks a check that matters here. */
  async #play(
    commands: Command[],
    episode: Episode,
    matters: (check: CheckId) => boolean,
  ): Promise<Failure | undefined> {
    let failure: Failure | undefined
    for (const [index, command] of commands.entries()) {
      await perform(episode, command)
      const violation = episode.violations.find(({ check }) => matters(check))
      if (!violation) continue
      failure = { commands: commands.slice(0, index + 1), episode, violation }
      break
    }
    await this.#sweep()
    return failure
  }

  async #findingOf(failure: Failure, test: TestId, trial: number): Promise<Finding> {
    const { check } = failure.violation
    const known = this.#findings.get(check)
    if (known) return known
    const { subject, canDelete, tag } = this.#bench
    const stillFails = async (commands: Command[]) => {
      const isRace = RACY.includes(check) && commands.some((command) => 'manner' in command && command.manner)
      for (let round = 0; round < (isRace ? RACE_ROUNDS : 1); round++) {
        const again = await this.#play(
          commands,
          new Episode(this.#bench, failure.episode.profile),
          (broken) => broken === check,
        )
        if (again) return again
      }
      return undefined
    }
    // Shrinking creates more records, so skip it when they cannot be deleted.
    const { episode, violation } =
      canDelete && failure.episode !== this.#firstCommit ? await shrink(failure, stillFails) : failure
    const name = `${test.replaceAll('.', '\\.')} .*${this.#trials > 1 ? `#${trial}$` : ''}`
    const finding: Finding = {
      level: CHECKS[check].level,
      spec: CHECKS[check].spec,
      ...violation,
      sequence: [...episode.story],
      curl: curlScript(episode.traffic, subject.url && publicUrl(subject.url), tag),
      replay: `NIL_BENCH_SEED=${this.#seed} NIL_BENCH_TRIALS=${this.#trials} npx vitest run --project conformance -t '${name}'`,
      ...(!subject.witness && { selfReported: true }),
    }
    this.#findings.set(check, finding)
    return finding
  }

  #settings(test: TestId, trial: number, profiles: readonly Profile[], trials: number): Setting[] {
    const share = <T>(items: readonly T[]) =>
      items.length < trials
        ? items.filter((_, i) => i === (trial - 1) % items.length)
        : items.filter((_, i) => i % trials === trial - 1)
    // Rotate through the targets by trial. `rollback.exact` also always runs on the first target.
    const other = profiles[(trial - 1) % profiles.length]
    const chosen =
      ON_EVERY_TARGET.includes(test) && profiles.length > 0
        ? profiles
        : test === 'rollback.exact'
          ? unique([profiles[0], other])
          : [other]
    return chosen.map((profile) => ({ bench: this.#bench, profile, share, trial }))
  }

  async run(test: TestId, trial: number): Promise<Observation> {
    const { profiles, obstacle, undeletable } = await this.#survey()
    const groups = { check: test }
    if (obstacle && test !== 'describe.committable') throw new UsageError(obstacle)
    if (undeletable && trial > 1)
      return {
        status: 'not-exercised',
        reason: `more trials would leave more records: ${undeletable}`,
        groups,
      }
    const matters = (check: CheckId) =>
      check === test || (OPEN_ENDED.includes(test) && CHECKS[check].level === 'core')
    const episodes: Episode[] = []
    const findings: Finding[] = []
    const incidental: Finding[] = []
    const play = async (commands: Command[], episode: Episode) => {
      episodes.push(episode)
      const failure = await this.#play(
        commands,
        episode,
        (check) => matters(check) && !findings.some((known) => known.check === check),
      )
      if (failure) findings.push(await this.#findingOf(failure, test, trial))
      // Report any other core violation too: its own test might never trigger it.
      const passing = episode.violations.find(
        ({ check }) => CHECKS[check].level === 'core' && !this.#findings.has(check),
      )
      if (passing)
        incidental.push(await this.#findingOf({ commands, episode, violation: passing }, test, trial))
    }
    for (const setting of this.#settings(test, trial, profiles, undeletable ? 1 : this.#trials)) {
      const sequences = test === 'machine' ? machine(setting) : SCENARIOS[test](setting)
      if (typeof sequences === 'string') return { status: 'not-exercised', reason: sequences, groups }
      for (const [index, sequence] of sequences.entries()) {
        const [commands = []] = fc.sample(sequence, {
          seed: deriveSeed(this.#seed, test, trial, index),
          numRuns: 1,
          unbiased: true,
        })
        await play(commands, new Episode(this.#bench, setting.profile))
      }
    }
    // Another check reports data lost in a restart, so give the late replay a commit made after it.
    if (RESTARTING.includes(test)) await this.#makeFirstCommit(profiles[0])
    if (
      test === 'commit.replay-late' &&
      this.#firstCommit?.commits.length === 1 &&
      this.#firstCommit.story.length === 1
    ) {
      await play(
        [
          { do: 'age', commits: COMMITS_BEFORE_LATE_REPLAY },
          { do: 'replay', commit: 0 },
        ],
        this.#firstCommit,
      )
    }
    return {
      findings: [...findings, ...incidental],
      ...this.#observation(test, episodes, findings.length === 0),
    }
  }

  #observation(test: TestId, episodes: readonly Episode[], hasHeld: boolean): Observation {
    const total = (count: (episode: Episode) => number) => sum(episodes.map(count))
    const executions = total((episode) =>
      test === 'machine' ? sum([...episode.executions.values()]) : (episode.executions.get(test) ?? 0),
    )
    const shared = {
      groups: { check: test },
      cluster: test,
      totals: { sequences: episodes.length, steps: total(({ steps }) => steps), executions },
    }
    if (executions > 0 || !hasHeld) return { status: 'scored', metrics: { held: once(hasHeld) }, ...shared }
    const reason = episodes.map(({ obstacles }) => obstacles.get(test as CheckId)).find(Boolean)
    return {
      status: 'not-exercised',
      reason: reason ?? 'a step that leads up to it did not execute',
      ...shared,
    }
  }

  /** Removes what the run made, and lists what is left. */
  async cleanUp(): Promise<string[]> {
    if (!this.#hasBegun) return []
    const { undeletable, profiles = [] }: Partial<Survey> = await this.#survey().catch(() => ({}))
    this.#firstCommit = undefined
    const leftovers = (await this.#bench.finish()).map((note) =>
      undeletable ? `${note} They stay because ${undeletable}.` : note,
    )
    const used = profiles.map(({ target }) => target)
    const others = writableTargets(this.#bench).filter((target) => !used.includes(target))
    const coverage = `Sequences ran on ${used.join(', ')}. Only a create was tried on ${listSome(others, 10)}; choose with adapter.targets.`
    return [...leftovers, ...(used.length > 0 && others.length > 0 ? [coverage] : [])]
  }
}
