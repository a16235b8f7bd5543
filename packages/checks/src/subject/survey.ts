import { listSome, own } from '@nil-bench/base'
import { summarize } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import { sweep } from './clean-up.ts'
import { prepareCall, sendCall } from './curated/calls.ts'
import { NO_VERBS, verbsToPaste } from './curated/suggest.ts'
import { profilesOf } from './profiles.ts'
import { draftProfile, type Profile, writableTargets } from './records.ts'
import type { Workbench } from './workbench.ts'

export * from './records.ts'

export interface Survey {
  profiles: Profile[]
  /** Why each other target that was tried could not be used. */
  rejected: string[]
  /** Records that profiles point to, which must stay until the run ends. */
  isScaffold(record: Effect): boolean
  /** Why the run's records cannot be removed, if they cannot. */
  undeletable?: string | undefined
  /** Why the witness saw no declared write, if it saw none. Until it has seen one, "no change" proves nothing. */
  obstacle?: string | undefined
  /** The option that would remove the obstacle. */
  paste?: string[] | undefined
  /** Why some verbs of `adapter.verbs` could not be tested. */
  untested?: string | undefined
}

const MOST_TARGETS = 3
const MOST_TRIED = 12

/** Commits the allowed curated verbs until the witness sees one of them write. */
async function whyNoCuratedEffect(bench: Workbench): Promise<string | undefined> {
  const tried: string[] = []
  for (const verb of Object.keys(bench.subject.hints.verbs ?? {})) {
    const call = await prepareCall(bench, verb)
    const sent = typeof call === 'string' ? call : await sendCall(bench, call)
    if (typeof sent !== 'string' && sent.asked.length > 0) return undefined
    tried.push(typeof sent === 'string' ? sent : `${verb}: ${summarize(sent.answer)}`)
  }
  return `the witness saw no write of any verb in adapter.verbs (${listSome(tried)}). Check the witness, the arguments and the owner token.`
}

async function obstacleOf(bench: Workbench, found: Survey): Promise<string | undefined> {
  const { hints, witness } = bench.subject
  if (found.profiles.length > 0) return undefined
  if (bench.blindTo.size > 0) return cannotWrite(found)
  if (Object.keys(hints.verbs ?? {}).length === 0) {
    found.paste = verbsToPaste(bench.subject)
    return found.paste ? NO_VERBS : cannotWrite(found)
  }
  return witness && whyNoCuratedEffect(bench)
}

/** Finds by trial which targets the run can write, the richest first. `isBrief` stops at one and skips updates. */
export async function survey(bench: Workbench, { isBrief = false } = {}): Promise<Survey> {
  await bench.start()
  const found: Survey = { profiles: [], rejected: [], isScaffold: (record) => bench.isParent(record) }
  const richness = ({ target, fields }: Profile) =>
    new Set(fields.map(({ kind }) => kind)).size +
    (own(bench.subject.hints.samples, target) ? 100 : 0) +
    (own(bench.subject.skeleton.targets, target)?.fields.length ? 10 : 0)
  const targets = bench.subject.verbs.includes('resource.create') ? writableTargets(bench) : []
  const drafts = targets
    .flatMap((target) => draftProfile(bench, target) ?? [])
    .sort((a, b) => richness(b) - richness(a))
  const learnt = profilesOf(bench)
  for (const { target } of drafts.slice(0, MOST_TRIED)) {
    const [basics, profile] = [await learnt.basicsOf(target), await learnt.fullOf(target)]
    if (typeof basics === 'string' || typeof profile === 'string') {
      found.rejected.push(`${target}: ${basics}`)
      continue
    }
    found.undeletable = basics.undeletable
    bench.canDelete = found.undeletable === undefined
    learnt.mainTargets.add(target)
    found.profiles.push(isBrief ? profile : await learnt.withUpdates(profile))
    if (isBrief || found.profiles.length === MOST_TARGETS || !bench.canDelete) break
  }
  found.obstacle = await obstacleOf(bench, found)
  await sweep(bench, found.isScaffold)
  return found
}

export function cannotWrite({ rejected }: Survey): string {
  const why = rejected[0] ?? 'the adapter offers no resource.create on a target with a text field'
  return `no record could be created (${why}). Check the witness, or give a record that fits in adapter.samples.`
}
