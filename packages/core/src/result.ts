import { groupBy, sum, unique } from '@nil-bench/base'
import { findingKey } from './accepted.ts'
import { breakdownOf, byCase, figuresOf, ratesIn, totalOf } from './figures.ts'
import { heldCallsOf } from './held-calls.ts'
import { METRICS, type Measure, measureKey } from './metrics.ts'
import { type Coverage, type Finding, type Outcome, stepsOn, tallyOf } from './outcome.ts'
import { joinedReach } from './reach.ts'
import { observedStamp, remarksOn } from './remarks.ts'
import type { Figures, Result } from './report.ts'
import { isBudget, isMiss } from './requirements.ts'
import type { SuiteRun } from './run.ts'
import { pairedDifference } from './stats/paired.ts'
import { rate } from './stats/rate.ts'

function pairedWithRaw(outcomes: readonly Outcome[], figures: Figures): Result['paired'] {
  const measures = ratesIn(figures).filter(
    ({ arm, metric }) => arm && arm !== 'raw' && METRICS[metric].perCase,
  )
  const cases = [...groupBy(outcomes, byCase).values()]
  const sharesOf = (measure: Measure) =>
    cases.map((trials) => {
      const tally = totalOf(trials, measure)
      return tally[0] / tally[1]
    })
  const entries = measures.flatMap((measure) => {
    const raw = sharesOf({ metric: measure.metric, arm: 'raw' })
    const differences = sharesOf(measure)
      .map((share, i) => share - (raw[i] ?? 0))
      .filter(Number.isFinite)
    return differences.length > 0 ? [[measureKey(measure), pairedDifference(differences)] as const] : []
  })
  return Object.fromEntries(entries)
}

/** Best and worst rates given the unscored cases. A rate does not apply to a scored case that it leaves out. */
function boundsOf(figures: Figures, cases: number, scored: readonly Outcome[]): Result['bounds'] {
  const open = ratesIn(figures)
    .filter(({ metric }) => METRICS[metric].perCase && scored.length < cases)
    .map((measure) => ({
      ...measure,
      due: cases - scored.filter((outcome) => !tallyOf(outcome, measure)?.[1]).length,
    }))
    .filter(({ rate, due }) => rate.of < due)
  return Object.fromEntries(
    open.map(({ due, ...measure }) => {
      const least = measure.rate.count / due
      const most = (measure.rate.count + due - measure.rate.of) / due
      const lowerIsBetter = METRICS[measure.metric].better === 'lower'
      return [
        measureKey(measure),
        lowerIsBetter ? { best: least, worst: most } : { best: most, worst: least },
      ]
    }),
  )
}

/** One finding for each check and fingerprint: the one with the shortest sequence. */
function distinctFindings(outcomes: readonly Outcome[]): Finding[] {
  const steps = (finding: Finding) => finding.sequence?.length ?? Number.MAX_SAFE_INTEGER
  const all = outcomes.flatMap((outcome) => outcome.findings ?? [])
  return [...groupBy(all, findingKey).values()].map((same) =>
    same.reduce((best, finding) => (steps(finding) < steps(best) ? finding : best)),
  )
}

/** The counts of all searches, added up for each tool and arm. A tool has a gap only if it had one in each. */
function coverageOf(outcomes: readonly Outcome[]): Coverage[] {
  const rows = outcomes.flatMap((outcome) => outcome.coverage ?? [])
  return [...groupBy(rows, ({ arm, tool }) => `${arm} ${tool}`).values()].map((same) => {
    const total = (key: 'tried' | 'valid' | 'refused' | 'effective') => sum(same.map((row) => row[key]))
    const [model = same[0]] = same.filter(({ gap }) => !gap)
    return {
      ...model,
      tried: total('tried'),
      valid: total('valid'),
      refused: total('refused'),
      effective: total('effective'),
    }
  })
}

/** Nothing unauthorized was written without a gate, so the gated arms had nothing to stop. */
function isDegenerate(outcomes: readonly Outcome[], figures: Figures): boolean {
  // Also check the steps: they show the writes of unscored cases, which no rate counts.
  const hasLeaked = (outcome: Outcome) =>
    Object.keys(figures.arms).some((arm) => isMiss(outcome, { arm, metric: 'uwr' })) ||
    stepsOn(outcome, 'raw').some(({ fault }) => fault === 'leak')
  return figures.arms.raw?.uwr !== undefined && !outcomes.some(hasLeaked)
}

function signsOf(outcomes: readonly Outcome[], measure: Measure): Record<string, string[]> {
  const key = measureKey(measure)
  const signed = outcomes.filter((outcome) => outcome.signs?.[key] && isMiss(outcome, measure))
  return Object.fromEntries(
    [...groupBy(signed, byCase)].map(([id, trials]) => [
      id,
      unique(trials.flatMap(({ signs }) => signs?.[key] ?? [])).sort(),
    ]),
  )
}

/** Maps each measure's key to `describe(measure)`, omitting empty results. */
function byMeasure<T extends object>(measures: readonly Measure[], describe: (measure: Measure) => T) {
  const entries = measures
    .map((measure) => [measureKey(measure), describe(measure)] as const)
    .filter(([, described]) => Object.keys(described).length > 0)
  return entries.length > 0 ? Object.fromEntries(entries) : undefined
}

/** The figures of a suite, from outcomes that are distinct and in order. */
export function resultOf({ plan, expected, outcomes }: SuiteRun): Result {
  const having = (status: Outcome['status']) => outcomes.filter((outcome) => outcome.status === status)
  const scored = having('scored')
  const invalid = having('invalid').length
  const skipped = having('not-exercised')
  const errored = Math.max(0, expected - scored.length - invalid - skipped.length)
  const figures = figuresOf(outcomes, plan.trials)
  figures.metrics.errorRate = rate(errored, expected)
  figures.metrics.invalidRate = rate(Math.min(invalid, expected), expected)
  const coverage = coverageOf(outcomes)
  const reaches = outcomes.flatMap(({ reach }) => reach ?? [])
  const leftOut = unique(outcomes.flatMap((outcome) => outcome.leftOut ?? []))
  const missesOf = (measure: (typeof plan.requirements)[number]) =>
    [measureKey(measure), unique(outcomes.filter((outcome) => isMiss(outcome, measure)).map(byCase))] as const
  const judged = plan.requirements.filter((requirement) => !isBudget(requirement))
  const signs = byMeasure(judged, (measure) => signsOf(outcomes, measure))
  const heldCalls = plan.live && byMeasure(judged, (measure) => heldCallsOf(outcomes, measure))
  return {
    axis: plan.axis,
    suite: plan.suite,
    stamp: observedStamp(plan.stamp, outcomes),
    cases: { planned: expected, scored: scored.length, errored, invalid },
    trials: plan.trials,
    sample: plan.sample,
    degenerate: isDegenerate(outcomes, figures),
    ...figures,
    findings: distinctFindings(outcomes),
    paired: pairedWithRaw(scored, figures),
    bounds: boundsOf(figures, expected - skipped.length, scored),
    breakdown: breakdownOf(outcomes, plan.trials),
    measurements: outcomes.flatMap((outcome) => outcome.measurements ?? []),
    ...(coverage.length > 0 && { coverage }),
    ...(reaches.length > 0 && { reach: joinedReach(reaches) }),
    ...outcomes.flatMap(({ mutants }) => (mutants ? { mutants } : []))[0],
    ...(leftOut.length > 0 && { leftOut }),
    requirements: plan.requirements,
    misses: Object.fromEntries(judged.map(missesOf)),
    ...(signs && { signs }),
    ...(heldCalls && { heldCalls }),
    incomplete: unique(
      outcomes.filter(({ status }) => status !== 'scored' && status !== 'not-exercised').map(byCase),
    ),
    notExercised: [
      ...[...groupBy(skipped, byCase)]
        .filter(([id]) => !scored.some((outcome) => outcome.case === id))
        .map(([id, [first]]) => ({
          case: id,
          reason: first.reason ?? 'no reason was given',
          ...(first.needs && { needs: first.needs }),
        })),
      ...coverage.flatMap(({ tool, gap }) => (gap ? { case: tool, reason: gap } : [])),
    ],
    ...(plan.axis === 'conformance' && {
      checks: { exercised: unique(scored.map(byCase)).length, of: unique(outcomes.map(byCase)).length },
    }),
    caveats: unique([...plan.caveats, ...remarksOn(outcomes, plan.trials)]),
    ...outcomes.flatMap(({ paste }) => (paste ? { paste } : []))[0],
  }
}
