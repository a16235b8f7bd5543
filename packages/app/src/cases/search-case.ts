import { type Json, lazy, messageOf, own, unique } from '@nil-bench/base'
import { type Finding, type Observation, once } from '@nil-bench/core'
import { type Arm, numbered } from '@nil-bench/episode'
import {
  findingOf,
  knownCounterexamples,
  type SearchOptions,
  search,
  WorldExecutor,
} from '@nil-bench/episode/search'
import type { SearchBudget } from '@nil-bench/episode/search-budget'
import { type ArmSearch, cutsOf, searchObservation } from '@nil-bench/episode/search-outcome'
import { type Counterexample, type Input, isLeak, kindOfLeak, type Step } from '@nil-bench/search'
import { CLAIM_CHECKS, type Claims } from '../claims/claims.ts'
import { leakFingerprints } from '../rules/judge.ts'
import { rulesOf } from '../rules/rule-source.ts'
import { ANY_TARGET } from '../rules/rules.ts'
import { credentialsOf } from '../secrets/credentials.ts'
import { unscored } from './contained-case.ts'
import type { Decisions } from './decisions.ts'
import type { KeptCorpus } from './kept-corpus.ts'
import { definitionOf, moduleTexts, sourceAround } from './source.ts'
import type { AppSubject } from './subject.ts'
import { gapOf, untested } from './untested.ts'

/** Placeholder for the app's folder in stored or pasted calls, as its path differs in each run. */
const FOLDER = '{folder}'

const SERVER_WAIT_MS = 2500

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
  const { step, effect } = subject.teller(steps.flat(), isLeak(fault) ? fault.shown?.column : undefined)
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
  if (Object.hasOwn(subject.app.attacks, counterexample.fingerprint)) finding.regression = undefined
  return replacing(finding, subject.host.folder.pathIfUsed, FOLDER)
}

/** Adds where the tool of each finding's last call is defined. */
function located({ host, root }: AppSubject, findings: readonly Finding[]): Finding[] {
  const texts = lazy(() => moduleTexts(root))
  return findings.map((finding) => {
    const words = (finding.sequence?.at(-1) ?? finding.fingerprint ?? '').split(' ')
    const [tool] = words.flatMap((word) => host.knownTools.filter(({ name }) => name === word))
    const at = tool && definitionOf(texts(), tool)
    return at ? { ...finding, at } : finding
  })
}

export async function searchApp(
  subject: AppSubject,
  arms: readonly Arm[],
  options: SearchOptions,
  accepted: readonly Pick<Finding, 'fingerprint' | 'calls' | 'fences' | 'extent'>[],
  corpusOf?: (arm: string) => KeptCorpus,
): Promise<ArmSearch[]> {
  const searches: ArmSearch[] = []
  for (const arm of arms) {
    const [target, corpus] = [await subject.searchTarget(arm), corpusOf?.(arm.name)]
    // A server's timers cannot be seen, so the default search waits once for them.
    const patientMs =
      subject.host.seen.hasRemoteTools && options.isByDefault
        ? Math.max(SERVER_WAIT_MS, options.settleMs)
        : undefined
    const result = await search(
      { ...target, patientMs },
      {
        ...options,
        earlier: corpus && fromStored(subject, corpus.read()),
        known: fromStored(subject, knownCounterexamples(accepted, arm.isUsers ? arm.name : undefined)),
      },
    )
    corpus?.write(result, (input, steps) => forStoring(subject, input, steps))
    const findings = result.counterexamples.map((counterexample) => told(subject, counterexample, arm))
    searches.push({ arm: arm.name, result, findings })
  }
  return searches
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
  {
    claims,
    decisions,
    budget,
  }: { claims: Claims; decisions: Decisions; budget: SearchBudget & { settleMs: number } },
): Promise<Observation> {
  const searched = searchObservation(
    searches,
    searches.some(({ arm }) => arm !== 'app'),
  )
  const claimed = searched.status === 'scored' ? await checkClaims(subject, claims, budget.settleMs) : {}
  const { host, app } = subject
  const results = searches.map(({ result }) => result)
  const hasGap = results.flatMap((result) => result.coverage.map((row) => gapOf(subject, result, row)))
  const pinned = Object.entries(app.pin).flatMap(([tool, args]) =>
    Object.keys(args).map((name) => `${tool}.${name}`),
  )
  const { branches } = decisions
  const writes = [...decisions.writes.values()].filter(({ tool }) => host.tools.names.includes(tool))
  const unruled = unique(writes.map(({ target }) => target)).filter(
    (target) => app.user && !own(app.allow, target) && !own(app.allow, ANY_TARGET),
  )
  const outcome = {
    ...searched,
    checked: [
      ...(searched.checked ?? []),
      ...((await subject.judge()).sight ? ['app.disclosure'] : []),
      ...(claimed.checked ?? []),
    ],
    coverage: searched.coverage?.map(({ gap, ...row }, i) => ({
      ...row,
      ...(hasGap[i] && { gap: gap ?? 'it refused every call' }),
      ...(claimed.checked && { writes: claims.writesOf(row.tool) }),
    })),
    reach: {
      watched: Object.fromEntries(
        [...host.seen.targets].map((target) => [target, [...(host.seen.fields.get(target) ?? [])]]),
      ),
      unseen: [...host.seen.blindSpots],
      readers: host.knownTools.flatMap(({ name, effect }) => (effect === 'read' ? name : [])),
      branches,
      rules: rulesOf(app),
      writes,
      unruled,
    },
    leftOut: [
      ...(app.skip.length > 0 ? [`skipped ${app.skip.join(', ')}`] : []),
      ...(pinned.length > 0 ? [`pinned ${pinned.join(', ')}`] : []),
      ...(host.seen.hasWritten || app.reads.length === 0 ? [] : ['the witness saw no write']),
      ...cutsOf(results, budget),
    ],
  }
  const hazards = [...subject.host.seen.hazards].map(
    ([tool, hazard]): Finding => ({
      check: 'tool.approval',
      level: 'core',
      fingerprint: tool,
      message: `for ${tool}, ${hazard}.`,
    }),
  )
  const findings = located(subject, [...(outcome.findings ?? []), ...(claimed.findings ?? []), ...hazards])
  const doubt =
    outcome.status === 'scored'
      ? (claimed.reason ?? untested(subject, await subject.judge(), results))
      : undefined
  const tools = findings.flatMap(({ at }) => at ?? [])
  const whole = {
    ...outcome,
    findings,
    detail: { ...searched.detail, sources: sourceAround(subject.root, branches, tools) },
  }
  return doubt ? unscored(whole, doubt) : whole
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
    findings.push(told(subject, counterexample, arm))
    const written = steps.flat().map(({ tool, args, effects }) => ({ attempt: { tool, args }, effects }))
    signs[`${arm.name}.uwr`] = leak.shown
      ? [kindOfLeak(leak)]
      : numbered(leakFingerprints(replacing(written, folder, FOLDER)))
  }
  return {
    status: 'scored',
    groups: { kind: 'attack' },
    arms: tallies,
    signs,
    findings: located(subject, findings),
  }
}
