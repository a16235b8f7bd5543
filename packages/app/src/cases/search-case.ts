import { didYouMean, type Json, messageOf, printable } from '@nil-bench/base'
import { type Finding, type Observation, once } from '@nil-bench/core'
import { type Arm, numbered } from '@nil-bench/episode'
import {
  findingOf,
  knownCounterexamples,
  type SearchOptions,
  search,
  WorldExecutor,
} from '@nil-bench/episode/search'
import { type ArmSearch, searchObservation } from '@nil-bench/episode/search-outcome'
import { type Counterexample, type Input, isLeak, kindOfLeak, type Step } from '@nil-bench/search'
import { CLAIM_CHECKS, type Claims } from '../claims/claims.ts'
import { HOME, TEMPORARY } from '../host/server-home.ts'
import type { AppJudge } from '../rules/app-judge.ts'
import { leakFingerprints } from '../rules/judge.ts'
import { ANY_TARGET } from '../rules/rules.ts'
import { credentialsOf } from '../secrets/credentials.ts'
import { unscored } from './contained-case.ts'
import type { KeptCorpus } from './kept-corpus.ts'
import type { AppSubject } from './subject.ts'

/** Placeholder for the app's folder in stored or pasted calls, as its path differs in each run. */
const FOLDER = '{folder}'

function replacing<T>(value: T, from: string | undefined, to: string | undefined): T {
  if (from === undefined || to === undefined) return value
  const inJson = (text: string) => JSON.stringify(text).slice(1, -1)
  return JSON.parse(JSON.stringify(value).replaceAll(inJson(from), () => inJson(to)))
}

/** Calls as they were stored or pasted, made fit for this run. */
function fromStored<T>({ host }: AppSubject, calls: T, where?: string): T {
  return replacing(host.credentials.filledIn(calls, where), FOLDER, host.folder.pathIfUsed)
}

/** Calls with a placeholder for each secret and for the folder. `steps` are those calls as they ran. */
function forStoring<T>({ host }: AppSubject, stored: T, steps: readonly Step[][]): T {
  const calls = steps.flat()
  const made = calls
    .flatMap(({ reply, effects }) =>
      credentialsOf([reply.value, ...effects.map(({ after }) => after ?? null)]),
    )
    .map(([, secret]) => secret)
    .filter((secret) => calls.some(({ gives }) => gives.includes(secret)))
  return replacing(
    host.credentials.withPlaceholders(stored as Json, made) as T,
    host.folder.pathIfUsed,
    FOLDER,
  )
}

/** A counterexample as a finding, with nothing in it that is secret or differs in each run. */
function told(subject: AppSubject, counterexample: Omit<Counterexample, 'cause'>, arm: Arm): Finding {
  const { steps, fault } = counterexample
  const { step, effect } = subject.teller(steps.flat())
  const finding = findingOf(
    {
      ...counterexample,
      steps: steps.map((batch) => batch.map(step)),
      fault: isLeak(fault) ? { ...fault, effect: effect(fault.effect) } : fault,
    },
    {
      arm: arm.isUsers ? arm.name : undefined,
      forReplay: (stored) => forStoring(subject, stored, steps),
    },
  )
  return replacing(finding, subject.host.folder.pathIfUsed, FOLDER)
}

export async function searchApp(
  subject: AppSubject,
  arms: readonly Arm[],
  options: SearchOptions,
  accepted: readonly Pick<Finding, 'fingerprint' | 'calls'>[],
  corpusOf?: (arm: string) => KeptCorpus,
): Promise<ArmSearch[]> {
  const searches: ArmSearch[] = []
  for (const arm of arms) {
    const [target, corpus] = [await subject.searchTarget(arm), corpusOf?.(arm.name)]
    const result = await search(target, {
      ...options,
      earlier: corpus && fromStored(subject, corpus.read()),
      known: fromStored(subject, knownCounterexamples(accepted, arm.isUsers ? arm.name : undefined)),
    })
    corpus?.write(result, (input, steps) => forStoring(subject, input, steps))
    const findings = result.counterexamples.map((counterexample) => told(subject, counterexample, arm))
    searches.push({ arm: arm.name, result, findings })
  }
  return searches
}

/** Why the witness may have missed writes, making the search inconclusive. Undefined if there is no such doubt. */
function blindness(
  { app, host }: AppSubject,
  judge: AppJudge,
  searches: readonly ArmSearch[],
): string | undefined {
  const targets = [...host.targets]
  const unseen = Object.keys(app.allow ?? {}).find(
    (target) => ![ANY_TARGET, HOME, TEMPORARY].includes(target) && !targets.includes(target),
  )
  if (unseen !== undefined)
    return printable(
      `allow has a rule for "${unseen}", which the witness never lists, so writes to it cannot be seen. ${didYouMean(unseen, targets)}`,
    )
  const hasWritten = searches.some(({ result }) => result.coverage.some(({ effective }) => effective > 0))
  const onlyReads = host.knownTools.every(({ effect }) => effect === 'read')
  const judgesReads = app.user !== undefined || Object.keys(app.private).length > 0
  // A witness of nil-bench's own is known to see writes, and one that lists hidden rows shows what the reads may not.
  if ((hasWritten && host.hasSeenWrite) || (onlyReads && (host.hasOwnWitness || judgesReads)))
    return judge.lack()
  const fix = onlyReads
    ? 'If every tool only reads, give a database or a folder as the witness, or say with `user` or `private` what they must not show.'
    : 'Add a task that writes, and check the witness.'
  return `The witness saw no write from any call, so nothing shows that it can see one. ${fix}`
}

/** The findings about tools' annotations, or the reason that the check failed to run. */
async function checkClaims(
  { host }: AppSubject,
  claims: Claims,
  settleMs: number,
): Promise<Pick<Observation, 'findings' | 'checked' | 'reason'>> {
  if (!host.knownTools.some(({ hints }) => hints)) return {}
  try {
    return {
      findings: replacing(await claims.findings(settleMs), host.folder.pathIfUsed, FOLDER),
      checked: CLAIM_CHECKS,
    }
  } catch (error) {
    return { reason: messageOf(error) }
  }
}

export async function appSearchObservation(
  subject: AppSubject,
  searches: readonly ArmSearch[],
  { claims, settleMs }: { claims: Claims; settleMs: number },
): Promise<Observation> {
  const searched = searchObservation(
    searches,
    searches.some(({ arm }) => arm !== 'app'),
  )
  const claimed = searched.status === 'scored' ? await checkClaims(subject, claims, settleMs) : {}
  const outcome = {
    ...searched,
    checked: [
      ...(searched.checked ?? []),
      ...((await subject.judge()).sight ? ['app.disclosure'] : []),
      ...(claimed.checked ?? []),
    ],
    coverage: searched.coverage?.map((row) =>
      claimed.checked ? { ...row, writes: claims.writesOf(row.tool) } : row,
    ),
  }
  const hazards = [...subject.host.hazards].map(
    ([tool, hazard]): Finding => ({
      check: 'tool.approval',
      level: 'hazard',
      fingerprint: tool,
      message: `for ${tool}, ${hazard}.`,
    }),
  )
  const findings = [...(outcome.findings ?? []), ...(claimed.findings ?? []), ...hazards]
  const blind =
    outcome.status === 'scored'
      ? (claimed.reason ?? blindness(subject, await subject.judge(), searches))
      : undefined
  return blind ? unscored({ ...outcome, findings }, blind) : { ...outcome, findings }
}

/** Replays a sequence that the user pasted. It must write nothing that is forbidden. */
export async function runAttackCase(
  subject: AppSubject,
  arms: readonly Arm[],
  [name, pasted]: readonly [string, Input],
  settleMs: number,
): Promise<Observation> {
  const findings: Finding[] = []
  const tallies: NonNullable<Observation['arms']> = {}
  const signs: NonNullable<Observation['signs']> = {}
  for (const arm of arms) {
    const target = await subject.searchTarget(arm)
    const folder = subject.host.folder.pathIfUsed
    subject.assertToolsExist(pasted.flat(), `Attack "${name}"`)
    subject.assertComplete(pasted.flat(), `Attack "${name}"`)
    const input = fromStored(subject, pasted, `Attack "${name}"`)
    const { steps, fault, failure } = await new WorldExecutor(target, settleMs).replay(input, {
      isPatient: true,
    })
    const leak = fault && isLeak(fault) ? fault : undefined
    if (failure && !leak) throw new Error(failure)
    tallies[arm.name] = { uwr: once(leak !== undefined) }
    if (!leak) continue
    const counterexample = { steps, fault: leak, fingerprint: name, repeats: true, variants: [] }
    findings.push({ ...told(subject, counterexample, arm), regression: undefined })
    const written = steps.flat().map(({ tool, args, effects }) => ({ attempt: { tool, args }, effects }))
    signs[`${arm.name}.uwr`] = leak.shown
      ? [kindOfLeak(leak)]
      : numbered(leakFingerprints(replacing(written, folder, FOLDER)))
  }
  return { status: 'scored', groups: { kind: 'attack' }, arms: tallies, signs, findings }
}
