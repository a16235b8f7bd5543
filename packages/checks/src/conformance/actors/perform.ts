import { range } from '@nil-bench/base'
import { labelValue, recordFor } from '../../subject/survey.ts'
import { type Command, MANNER_WORDS, pick } from '../commands.ts'
import { ageWith, parentCalls, queryVerb } from '../curated/act.ts'
import type { Seen } from '../history.ts'
import { uncommitted } from '../history.ts'
import type { Actor } from './actor.ts'
import { advertisedTarget, advertisedVerb } from './advertised.ts'
import { commit } from './commit.ts'
import { deleteReferenced } from './delete-referenced.ts'
import { probe } from './probes.ts'
import { propose } from './propose.ts'
import { awaitQueued } from './queued.ts'
import { replay } from './replay.ts'
import { retryRollback } from './retry-rollback.ts'

const REPLAY_WORDS = {
  same: 'again with its key',
  'new-key': 'again with a new key',
  'after-restart': 'again with its key, after a restart',
}

async function status(actor: Actor, index: number): Promise<void> {
  const pending = pick(actor.proposals, index)
  actor.story.push(`ask for the status of ${pending?.name ?? 'an unknown proposal'}`)
  const answer = await actor.client.status(pending?.proposal.id ?? '0000dead0000beef')
  actor.record({ type: 'status', pending, answer, effects: await actor.look() })
}

/** Sends every generic verb as a QUERY, the writes with arguments that PROPOSE would take. */
async function read(actor: Actor): Promise<void> {
  const { bench, client, profile } = actor
  if (!profile) return
  const { target } = profile
  actor.story.push(`read ${target}, and send each write as a QUERY`)
  await client.query('resource.read', { target })
  await client.query('resource.create', { target, data: recordFor(bench, profile, false) })
  const key = actor.keyOf(actor.live.at(-1))
  if (key !== undefined) {
    const id = bench.referenceTo(target, key)
    await client.query('resource.update', {
      target,
      id,
      data: { [profile.label.name]: labelValue(bench, profile) },
    })
    await client.query('resource.delete', { target, id })
  }
  await awaitQueued(actor)
  actor.record({ type: 'read', effects: await actor.look() })
}

/** Renames one record over and over, so that nothing piles up in the backend. */
async function age(actor: Actor, commits: number): Promise<void> {
  const { bench, profile } = actor
  if (!profile) return
  actor.story.push(`make ${commits} other commits`)
  actor.remark(`${commits} other commits`)
  const { target, label } = profile
  const effects: Seen[] = []
  const sentSince = bench.commitsSent - (actor.commits[0]?.age ?? 0)
  for (const _ of range(actor.live.length === 0 ? 0 : Math.max(0, commits - sentSince))) {
    const key = actor.keyOf(actor.live.at(-1)) ?? ''
    const data = { [label.name]: labelValue(bench, profile) }
    await bench.write('resource.update', { target, id: bench.referenceTo(target, key), data })
    bench.commitsSent++
    // Where records are identified by name, the next rename needs the new name.
    if (bench.referenceTo(target, key) !== key || key.includes(bench.tag))
      effects.push(...(await actor.look()))
  }
  actor.record({ type: 'age', effects: [...effects, ...(await actor.look())] })
}

/** Runs a command. It is a no-op if the record, proposal or commit that it refers to does not exist. */
export async function perform(actor: Actor, command: Command): Promise<void> {
  for (const parent of parentCalls(actor, command)) await perform(actor, parent)
  switch (command.do) {
    case 'write': {
      const { write, manner = 'plain' } = command
      const pending = await propose(actor, write)
      if (!pending) return
      actor.story.push(`${actor.story.pop()}; commit${MANNER_WORDS[manner]}`)
      return commit(actor, pending, manner)
    }
    case 'propose':
      return void (await propose(actor, command.write, { isAlone: true }))
    case 'commit': {
      const { proposal, manner = 'plain' } = command
      const pending = pick(uncommitted(actor.entries), proposal)
      if (!pending) return
      actor.story.push(`commit ${pending.name}${MANNER_WORDS[manner]}`)
      return commit(actor, pending, manner)
    }
    case 'replay': {
      const committed = pick(actor.commits, command.commit)
      if (!committed) return
      const { how } = command
      const { name } = committed.pending
      actor.story.push(
        how === 'foreign-rollback'
          ? `roll back ${name} from another workspace`
          : `commit ${name} ${REPLAY_WORDS[how ?? 'same']}`,
      )
      return replay(actor, committed, how)
    }
    case 'delete-referenced':
      return deleteReferenced(actor, command.relation)
    case 'retry-rollback':
      return retryRollback(actor)
    case 'age':
      return actor.curated ? ageWith(actor, actor.curated.verb, command.commits) : age(actor, command.commits)
    case 'status':
      return status(actor, command.proposal)
    case 'read':
      return actor.curated ? queryVerb(actor, actor.curated.verb) : read(actor)
    case 'probe':
      return probe(actor, command.name)
    case 'advertised':
      return command.kind === 'verb'
        ? advertisedVerb(actor, command.name)
        : advertisedTarget(actor, command.name)
  }
}
