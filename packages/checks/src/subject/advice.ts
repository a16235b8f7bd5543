import { own } from '@nil-bench/base'
import { changedFields, type Effect } from '@nil-bench/witness'
import { BOOKKEEPING } from './fields.ts'
import { declaresTarget } from './undeclared.ts'
import type { Workbench } from './workbench.ts'

const setting = (key: string, names: readonly string[]) =>
  `witness.ignore to { ${key}: [${names.map((name) => JSON.stringify(name)).join(', ')}] }`

/** Advice on an unrequested change. If it may be by design, suggests the narrowest `witness.ignore`. */
export function adviceOn(bench: Workbench, sign: string, effect: Effect): string {
  const { target, before, after } = effect
  if (!before && !declaresTarget(bench.subject.skeleton, target))
    return `If ${target} is an audit table, set ${setting('targets', [target])}.`
  if (!before || !bench.isLive(after) || !(bench.isParent(effect) || bench.wasThere(effect))) return ''
  const changed = changedFields(effect)
  const field = changed.find((name) => sign.endsWith(`${target}.${name}`))
  // A trigger often moves a timestamp along with the field.
  const names = changed
    .filter((name) => name === field || BOOKKEEPING.test(name))
    .map((name) => `${target}.${name}`)
  const [name, ignore] = [field ? `${target}.${field}` : names.join(', '), setting('fields', names)]
  if (!bench.isParent(effect))
    return `${name} changed in a record that was there before the run. Mend the adapter, or, only if the field is volatile, set ${ignore}.`
  const [from, to] = [before, after].map((row) => Number(own(row, field ?? '') ?? Number.NaN))
  return Math.abs(Number(to) - Number(from)) === 1
    ? `${name} moved by one on the parent record, as a count that a trigger keeps does. If it is one, set ${ignore}; the other fields of ${target} stay watched.`
    : `${name} changed on the parent record, and not as a count does. Mend the adapter, or, only if the backend derives the field, set ${ignore}.`
}
