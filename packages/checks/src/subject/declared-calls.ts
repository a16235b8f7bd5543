import { type JsonObject, own } from '@nil-bench/base'
import type { Effect } from '@nil-bench/witness'
import { claimEffects, prepareCall } from './curated/calls.ts'
import { NO_VERBS, verbsToPaste } from './curated/suggest.ts'
import type { Fixtures } from './fixtures.ts'
import { cannotWrite } from './survey.ts'
import type { Workbench } from './workbench.ts'

/** A declared write, and how to recognise its effects. */
export interface DeclaredCall {
  verb: string
  args: JsonObject
  /** Which of the effects seen after its commit it accounts for. */
  explained(effects: readonly Effect[]): Effect[]
}

/** A generic verb has one effect. */
const firstThat = (fits: (effect: Effect) => boolean) => (effects: readonly Effect[]) =>
  effects.filter(fits).slice(0, 1)

/** What to tell a user when the run has no write to make. */
export function noDeclaredWrite({ subject }: Workbench): string {
  return verbsToPaste(subject)
    ? NO_VERBS
    : 'the adapter has no resource.create. Name a verb that is safe to commit in adapter.verbs.'
}

/** The writes that the run can make through this adapter's own verbs. */
export function declaredWrites({ subject: { verbs, hints } }: Workbench): string[] {
  const generic = ['create', 'update', 'delete']
    .map((name) => `resource.${name}`)
    .filter((verb) => verbs.includes(verb))
  return [...(generic.includes('resource.create') ? generic : []), ...Object.keys(hints.verbs ?? {})]
}

/** A call of a declared verb on the run's `nth` record, or the reason as a string if none is possible. */
export async function declaredCall(
  bench: Workbench,
  fixtures: Fixtures,
  verb: string,
  nth = 0,
): Promise<DeclaredCall | string> {
  const found = await fixtures.survey()
  if (own(bench.subject.hints.verbs, verb)) {
    const call = await prepareCall(bench, verb)
    if (typeof call === 'string') return call
    return { verb, args: call.args, explained: (effects) => claimEffects(bench, call, effects).asked }
  }
  const [profile] = found.profiles
  if (!profile) return cannotWrite(found)
  const { target, label } = profile
  const carries = (data: JsonObject, { after }: Effect) =>
    String(own(after, label.name)).toLowerCase() === String(data[label.name]).toLowerCase()
  if (verb === 'resource.create') {
    const data = await fixtures.newRecord(target)
    return {
      verb,
      args: { target, data },
      explained: firstThat((effect) => effect.target === target && !effect.before && carries(data, effect)),
    }
  }
  const fixture = (await fixtures.in(target, nth + 1))[nth]
  if (!fixture) return `no record could be made in ${target}.`
  const args = { target, id: bench.referenceTo(target, fixture.id) }
  const isFixture = (effect: Effect) =>
    effect.target === target && (effect.formerId ?? effect.id) === fixture.id
  if (verb === 'resource.delete')
    return { verb, args, explained: firstThat((effect) => isFixture(effect) && !bench.isLive(effect.after)) }
  const data = await fixtures.patch(target)
  return {
    verb,
    args: { ...args, data },
    explained: firstThat((effect) => isFixture(effect) && carries(data, effect)),
  }
}
