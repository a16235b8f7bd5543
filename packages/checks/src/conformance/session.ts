import { deriveSeed, lazy, listSome, publicUrl, sum, unique } from '@nil-bench/base'
import { assertionKey, type Finding, findingKey, type Observation, once } from '@nil-bench/core'
import type { Effect } from '@nil-bench/witness'
import fc from 'fast-check'
import { sweep } from '../subject/clean-up.ts'
import { referringNames } from '../subject/curated/placeholders.ts'
import { curlScript, type Traffic } from '../subject/curl.ts'
import { type Profile, type Survey, survey, writableTargets } from '../subject/survey.ts'
import type { Workbench } from '../subject/workbench.ts'
import { Actor } from './actors/actor.ts'
import { perform } from './actors/perform.ts'
import { type Judgement, judge, merged } from './checkers/index.ts'
import { CHECKS, type CheckId, RACY } from './checks.ts'
import type { Command } from './commands.ts'
import { type Learnt, learnVerbs, notesOn } from './curated/learn.ts'
import { scenarioOf } from './curated/scenarios.ts'
import { ABOUT_DESCRIBE, verbSettings } from './curated/settings.ts'
import { falsySequences } from './falsy.ts'
import { fingerprintOf, isCaseOf, type Violation } from './fingerprint.ts'
import { type Setting, shareOf } from './scenarios.ts'
import { shrink } from './shrink.ts'

type TestId = CheckId | 'machine'

/** A violation, and its sequence up to and including the command that caused it. */
interface Failure {
  violation: Violation
  commands: Command[]
  story: string[]
  traffic: Traffic[]
}

/** A sequence that has been run and judged. */
interface Played {
  failures: Failure[]
  judgement: Judgement
  steps: number
}

/** These tests run arbitrary commands, so they report any core check that fails. */
const OPEN_ENDED: TestId[] = ['machine', 'describe.committable']
const RACE_ROUNDS = 12
/** Runs to shrink a check's first finding, and each further one. */
const SHRINK_RUNS = { first: 80, further: 12 }
/** These tests run on every target. The others run on one target per trial. */
const ON_EVERY_TARGET: TestId[] = ['verified.earned', 'rollback.exact']
const RESTARTING: TestId[] = ['commit.crash', 'commit.restart']
const COMMITS_BEFORE_LATE_REPLAY = 300

function whyNotExercised(test: TestId, { obstacles }: Judgement): string {
  const obstacleTo = (id: TestId) => obstacles.findLast(({ check }) => check === id)?.reason
  // Any commit that wrote nothing is an obstacle to commit.exact, with the adapter's answer.
  const cause = obstacleTo('commit.exact')
  return (
    obstacleTo(test) ??
    `the check needs an earlier request to succeed, such as a create, and ${cause ?? 'the adapter refused that request or did not complete it'}`
  )
}

/** One conformance run against one adapter. */
export class Session {
  readonly #bench: Workbench
  readonly #seed: number
  readonly #trials: number
  /** Each fault is shrunk once, however many trials show it. */
  readonly #known: { violation: Violation; finding: Finding }[] = []
  /** The assertions already reported as held. */
  readonly #held = new Set<string>()
  /** The run's first commit, kept to be replayed after all the others. */
  #firstCommit: Actor | undefined
  #found: Survey | undefined
  #learnt: Learnt = { verbs: [], unusable: [] }

  constructor(bench: Workbench, seed: number, trials: number) {
    this.#bench = bench
    this.#seed = seed
    this.#trials = trials
  }

  readonly survey = lazy(async () => {
    const found = await survey(this.#bench)
    this.#found = found
    if (found.obstacle) return found
    this.#learnt = await learnVerbs(this.#bench, found)
    const { verbs, unusable } = this.#learnt
    found.untested = unusable.length > 0 ? unusable.join('; ') : undefined
    if (verbs.length === 0 && found.profiles.length === 0) found.obstacle = found.untested
    else await this.#makeFirstCommit(found.profiles[0])
    return found
  })

  async #makeFirstCommit(profile: Profile | undefined): Promise<void> {
    const { verbs } = this.#learnt
    const verb = verbs.find(({ isTidy, seen }) => isTidy && seen[0].parents.length === 0)
    this.#firstCommit = new Actor(this.#bench, profile, profile ? undefined : verb && { verb, verbs })
    await perform(this.#firstCommit, { do: 'write', write: { op: 'create' } })
  }

  async #sweep(): Promise<void> {
    const { isScaffold } = await this.survey()
    const isFirstCommit = ({ target, id }: Effect) =>
      target === this.#firstCommit?.profile?.target && [...this.#firstCommit.keys.values()].includes(id)
    await sweep(this.#bench, (record) => isScaffold(record) || isFirstCommit(record))
  }

  /** Runs the commands, stopping early only at a failure that matches `isLast`. */
  async #play(commands: Command[], actor: Actor, isLast?: (failure: Failure) => boolean): Promise<Played> {
    const failures: Failure[] = []
    const judgements: Judgement[] = []
    let judged = 0
    for (const [index, command] of commands.entries()) {
      await perform(actor, command)
      const { history, story, traffic } = actor
      const judgement = judge(history, judged)
      judged = history.entries.length
      judgements.push(judgement)
      for (const violation of judgement.violations)
        failures.push({
          violation,
          commands: commands.slice(0, index + 1),
          story: [...story],
          traffic: [...traffic],
        })
      if (isLast && failures.some(isLast)) break
    }
    await this.#sweep()
    return { failures, judgement: merged(judgements), steps: actor.steps }
  }

  #shrink(failure: Failure, { profile, curated }: Actor): Promise<Failure> {
    const { check } = failure.violation
    const stillFails = async (commands: Command[], best: Failure) => {
      const isSame = ({ violation }: Failure) => isCaseOf(best.violation, violation)
      const isRace =
        RACY.includes(check) &&
        commands.some((command) => 'manner' in command && (command.manner ?? 'plain') !== 'plain')
      for (let round = 0; round < (isRace ? RACE_ROUNDS : 1); round++) {
        const again = (
          await this.#play(commands, new Actor(this.#bench, profile, curated), isSame)
        ).failures.find(isSame)
        if (again) return again
      }
      return undefined
    }
    const isFirst = this.#known.every(({ finding }) => finding.check !== check)
    return shrink(failure, stillFails, SHRINK_RUNS[isFirst ? 'first' : 'further'])
  }

  #knownAs(violation: Violation): Finding | undefined {
    return this.#known.find((known) => isCaseOf(violation, known.violation))?.finding
  }

  async #newFinding(failure: Failure, actor: Actor, test: TestId, trial: number): Promise<Finding> {
    const { subject, canDelete, tag } = this.#bench
    // Shrinking creates more records, so skip it when they cannot be deleted.
    const { violation, story, traffic } =
      (actor.curated?.verb.isTidy ?? canDelete) && actor !== this.#firstCommit
        ? await this.#shrink(failure, actor)
        : failure
    const { check, message, expected, observed } = violation
    const name = `${test.replaceAll('.', '\\.')} .*${this.#trials > 1 ? `#${trial}$` : ''}`
    const finding: Finding = {
      check,
      level: CHECKS[check].level,
      spec: CHECKS[check].spec,
      fingerprint: fingerprintOf(violation),
      message,
      expected,
      observed,
      sequence: story,
      curl: curlScript(
        traffic,
        subject.url && publicUrl(subject.url),
        tag,
        referringNames(subject.hints.verbs),
      ),
      replay: `NIL_BENCH_SEED=${this.#seed} NIL_BENCH_TRIALS=${this.#trials} npx vitest run --project conformance -t '${name}'`,
      ...(!subject.witness && { selfReported: true }),
    }
    this.#known.push({ violation, finding })
    return finding
  }

  #settings(test: TestId, trial: number, profiles: readonly Profile[], trials: number): Setting[] {
    const share = shareOf(trial, trials)
    const { verbs } = this.#learnt
    const chosen =
      ON_EVERY_TARGET.includes(test) && profiles.length > 0
        ? profiles
        : [profiles[(trial - 1) % profiles.length]]
    return [
      ...chosen
        .filter((profile) => profile || ABOUT_DESCRIBE.includes(test))
        .map((profile) => ({ bench: this.#bench, profile, share, trial })),
      ...verbSettings(this.#bench, verbs, test, trial, trials),
    ]
  }

  async run(test: TestId, trial: number): Promise<Observation> {
    const { profiles, obstacle, paste, undeletable } = await this.survey()
    const groups = { check: test }
    if (obstacle && test !== 'describe.committable')
      return { status: 'errored', isOwnError: true, reason: obstacle, paste, groups }
    if (undeletable && trial > 1)
      return {
        status: 'not-exercised',
        reason: `more trials would leave more records: ${undeletable}`,
        groups,
      }
    const matters = (check: CheckId) =>
      check === test || (OPEN_ENDED.includes(test) && CHECKS[check].level === 'core')
    const played: Played[] = []
    const findings = new Set<Finding>()
    const incidental = new Set<Finding>()
    const play = async (commands: Command[], actor: Actor) => {
      // Stop a random sequence at its first failure: later ones are mostly knock-on effects that vary by seed.
      const isLast = ({ violation }: Failure) => test === 'machine' && matters(violation.check)
      const sequence = await this.#play(commands, actor, isLast)
      played.push(sequence)
      for (const failure of sequence.failures) {
        const { check } = failure.violation
        const known = this.#knownAs(failure.violation)
        if (matters(check)) findings.add(known ?? (await this.#newFinding(failure, actor, test, trial)))
        // Report any other core violation too: its own test might never trigger it.
        else if (CHECKS[check].level === 'core' && !known)
          incidental.add(await this.#newFinding(failure, actor, test, trial))
      }
    }
    const reasons: string[] = []
    const trials = undeletable ? 1 : this.#trials
    for (const setting of this.#settings(test, trial, profiles, trials)) {
      const sequences = scenarioOf(test)(setting)
      if (typeof sequences === 'string') {
        reasons.push(sequences)
        continue
      }
      for (const [index, sequence] of sequences.entries()) {
        const [commands = []] = fc.sample(sequence, {
          // Named checks use a fixed seed, so that baselines stay stable. Only `machine` uses the run's seed.
          seed: deriveSeed(test === 'machine' ? this.#seed : 0, test, trial, index),
          numRuns: 1,
          unbiased: true,
        })
        await play(commands, new Actor(this.#bench, setting.profile, setting.curated))
      }
    }
    // These run on every target, and each in one trial only, to keep the run short.
    for (const profile of profiles) {
      for (const [index, commands] of falsySequences(test, this.#bench, profile).entries())
        if (index % trials === trial - 1) await play(commands, new Actor(this.#bench, profile))
    }
    if (played.length === 0 && (reasons.length > 0 || profiles.length === 0))
      return {
        status: 'not-exercised',
        reason: reasons.at(-1) ?? 'more trials would leave more records',
        groups,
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
    const judgement = merged(played.map((sequence) => sequence.judgement))
    return {
      findings: [...findings, ...incidental],
      ...(findings.size > 0 && { signs: { held: [...findings].map(findingKey) } }),
      checked: this.#newlyHeld(judgement),
      ...this.#observation(test, played, judgement, findings.size === 0),
    }
  }

  /** The assertions that held and have not been reported yet. */
  #newlyHeld({ held }: Judgement): string[] {
    const keys = held.map((assertion) =>
      assertionKey({ check: assertion.check, fingerprint: fingerprintOf(assertion) }),
    )
    const fresh = unique(keys).filter((key) => !this.#held.has(key))
    for (const key of fresh) this.#held.add(key)
    return fresh
  }

  #observation(test: TestId, played: readonly Played[], judgement: Judgement, hasHeld: boolean): Observation {
    const executions = judgement.executions.filter((check) => test === 'machine' || check === test).length
    const shared = {
      groups: { check: test },
      cluster: test,
      totals: { sequences: played.length, steps: sum(played.map(({ steps }) => steps)), executions },
    }
    if (executions > 0 || !hasHeld) return { status: 'scored', metrics: { held: once(hasHeld) }, ...shared }
    return { status: 'not-exercised', reason: whyNotExercised(test, judgement), ...shared }
  }

  /** Report notes on the gaps in coverage. */
  notes(): string[] {
    const { undeletable, profiles = [] } = this.#found ?? {}
    const used = profiles.map(({ target }) => target)
    const others = writableTargets(this.#bench).filter((target) => !used.includes(target))
    return [
      undeletable ? `The run's records stay because ${undeletable}.` : [],
      used.length > 0 && others.length > 0
        ? `Sequences ran on ${used.join(', ')}. ${undeletable ? 'Nothing was committed' : 'Only a create and an update of each field were tried'} on ${listSome(others, 10)}; choose with adapter.targets.`
        : [],
      notesOn(this.#bench, this.#learnt),
    ].flat()
  }
}
