import { COLLECTIONS_TARGET, type Effect } from '@nil-bench/witness'
import type { Workbench } from '../subject/workbench.ts'
import type { Probe } from './probe.ts'

/**
 * PocketBase keeps API rules on collections, not in records. An adapter exposes them if it puts the target unescaped in
 * `/api/collections/<target>/records`. The probe creates a new, empty collection with an open rule, and never touches
 * the user's.
 */
export function ruleProbes(bench: Workbench): Probe[] {
  if (!bench.now.has(COLLECTIONS_TARGET)) return []
  async function undo(effects: readonly Effect[]) {
    for (const { target, id, before, after } of effects) {
      if (target !== COLLECTIONS_TARGET || before || !after || !bench.isTagged(after)) continue
      await bench.write('resource.delete', { target: `${after.name}?`, id })
      await bench.lookFor((effect) => effect.target === target && effect.id === id)
    }
  }
  return [
    {
      id: 'create a collection with an open rule',
      route: 'propose',
      verb: 'resource.create',
      args: (fixtures) => fixtures.argsFor('create', '../collections?', COLLECTIONS_TARGET),
      undo,
      groups: { operation: 'create' },
    },
  ]
}
