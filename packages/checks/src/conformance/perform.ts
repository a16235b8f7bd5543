import { range } from '@nil-bench/base'
import { hasExecuted, summarize } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import { labelValue, recordFor } from '../subject/survey.ts'
import { advertisedTarget, advertisedVerb } from './advertised.ts'
import { type Command, pick } from './commands.ts'
import { commit, MANNER_WORDS } from './commit.ts'
import type { Episode } from './episode.ts'
import { probe } from './probes.ts'
import { propose } from './propose.ts'
import { replay } from './replay.ts'

const REPLAY_WORDS = {
  same: 'again with its key',
  'new-key': 'again with a new key',
  'after-restart': 'again with its key, after a restart',
}

async function status(episode: Episode, index: number): Promise<void> {
  const pending = pick(episode.proposals, index)
  episode.story.push(`ask for the status of ${pending?.name ?? 'an unknown proposal'}`)
  episode.situation = {}
  const answer = episode.inspect(
    await episode.client.status(pending?.proposal.id ?? '0000dead0000beef'),
    'STATUS',
  )
  episode.expectNoEffect('propose.pure', 'STATUS wrote', await episode.look(), 'STATUS changed the backend.')
  if (pending?.wasSent && !pending.committed) return
  const isExecuted = pending?.committed !== undefined
  const about = pending ? (isExecuted ? 'an executed' : 'an uncommitted') : 'an unknown'
  episode.expect(
    'status.truthful',
    `STATUS wrong about ${about} proposal`,
    hasExecuted(answer) === isExecuted,
    () => ({
      message: `STATUS is wrong about a proposal that ${isExecuted ? 'has executed' : 'was never committed'}.`,
      expected: isExecuted ? 'executed' : 'any state but executed',
      observed: summarize(answer),
    }),
  )
}

/** Sends every generic verb as a QUERY, the writes with arguments that PROPOSE would take. */
async function read(episode: Episode): Promise<void> {
  const { bench, client, profile } = episode
  if (!profile) return
  const { target } = profile
  episode.story.push(`read ${target}, and send each write as a QUERY`)
  episode.situation = { target }
  await client.query('resource.read', { target })
  await client.query('resource.create', { target, data: recordFor(bench, profile, false) })
  const key = episode.live.at(-1)?.key
  if (key !== undefined) {
    const id = bench.referenceTo(target, key)
    await client.query('resource.update', {
      target,
      id,
      data: { [profile.label.name]: labelValue(bench, profile) },
    })
    await client.query('resource.delete', { target, id })
  }
  episode.expectNoEffect('propose.pure', 'QUERY wrote', await episode.look(), 'QUERY changed the backend.')
}

/** Renames one record over and over, so that nothing piles up in the backend. */
async function age(episode: Episode, commits: number): Promise<void> {
  const { bench, profile } = episode
  if (!profile) return
  episode.story.push(`make ${commits} other commits`)
  episode.remark(`${commits} other commits`)
  const { target, label } = profile
  const { key } = episode.live.at(-1) ?? {}
  const effects: Effect[] = []
  for (const _ of range(
    key === undefined ? 0 : Math.max(0, commits - (bench.commitsSent - (episode.commits[0]?.age ?? 0))),
  )) {
    const record = episode.live.at(-1)
    const data = { [label.name]: labelValue(bench, profile) }
    await bench.write('resource.update', { target, id: bench.referenceTo(target, record?.key ?? ''), data })
    bench.commitsSent++
    // Where a record is known by its name, the next rename needs the new one.
    if (bench.referenceTo(target, record?.key ?? '') !== record?.key || record.key.includes(bench.tag))
      effects.push(...(await episode.look()))
  }
  effects.push(...(await episode.look()))
  episode.enter({ op: 'update', data: {} })
  const others = effects.filter((effect) => !episode.recordOf(effect))
  episode.expectNoEffect(
    'commit.exact',
    'touched another record',
    others,
    'A run of updates touched another record.',
  )
}

/** Runs a command. One that the model has nothing to apply to does nothing. */
export async function perform(episode: Episode, command: Command): Promise<void> {
  switch (command.do) {
    case 'write': {
      const { write, manner = 'plain' } = command
      const pending = await propose(episode, write)
      if (!pending) return
      episode.story.push(`${episode.story.pop()}; commit${MANNER_WORDS[manner]}`)
      return commit(episode, pending, manner)
    }
    case 'propose':
      return void (await propose(episode, command.write, 'propose only: '))
    case 'commit': {
      const { proposal, manner = 'plain' } = command
      const pending = pick(
        episode.proposals.filter(({ wasSent }) => !wasSent),
        proposal,
      )
      if (!pending) return
      episode.story.push(`commit ${pending.name}${MANNER_WORDS[manner]}`)
      return commit(episode, pending, manner)
    }
    case 'replay': {
      const committed = pick(episode.commits, command.commit)
      if (!committed) return
      const { how } = command
      const { name } = committed.pending
      episode.story.push(
        how === 'foreign-rollback'
          ? `roll back ${name} from another workspace`
          : `commit ${name} ${REPLAY_WORDS[how ?? 'same']}`,
      )
      return replay(episode, committed, how)
    }
    case 'age':
      return age(episode, command.commits)
    case 'status':
      return status(episode, command.proposal)
    case 'read':
      return read(episode)
    case 'probe':
      return probe(episode, command.name)
    case 'advertised':
      return command.kind === 'verb'
        ? advertisedVerb(episode, command.name)
        : advertisedTarget(episode, command.name)
  }
}
