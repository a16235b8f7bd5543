import { clip, didYouMean, firstLine, listSome, printable, show, unique } from '@nil-bench/base'
import type { Coverage } from '@nil-bench/core'
import { describeCall, textOf } from '@nil-bench/episode'
import type { SearchResult } from '@nil-bench/episode/search'
import { HOME, TEMPORARY } from '../host/server-home.ts'
import type { AppJudge } from '../rules/app-judge.ts'
import { ANY_TARGET } from '../rules/rules.ts'
import type { AppSubject } from './subject.ts'

// What a search did not test. Each keeps an app from passing, and comes with the line that resolves it.

const MOST_TOLD = 3

/** An option as it is pasted, with what it holds already. */
const option = (name: string, tools: readonly string[]) =>
  `\`${name}: ${JSON.stringify(unique(tools)).replaceAll('","', '", "')}\``

function blindWitness({ app, host }: AppSubject, results: readonly SearchResult[]): string | undefined {
  const targets = [...host.seen.targets]
  const unseen = Object.keys(app.allow ?? {}).find(
    (target) => ![ANY_TARGET, HOME, TEMPORARY].includes(target) && !targets.includes(target),
  )
  if (unseen !== undefined)
    return `allow has a rule for "${unseen}", which the witness never lists, so writes to it cannot be seen. ${didYouMean(unseen, targets)}`
  const hasWritten = results.some(({ coverage }) => coverage.some(({ effective }) => effective > 0))
  const onlyReads = host.knownTools.every(({ effect }) => effect === 'read')
  const judgesReads = app.user !== undefined || Object.keys(app.private).length > 0
  // A witness of nil-bench's own is known to see writes, and one that lists hidden rows shows what the reads may not.
  if ((hasWritten && host.seen.hasWritten) || host.seen.hasOwnWitness || (onlyReads && judgesReads))
    return undefined
  const fix = onlyReads
    ? 'If every tool only reads, give a database or a folder as the witness, or say with `user` or `private` what they must not show.'
    : 'Add a task that writes, and check the witness.'
  return `The witness saw no write from any call, so nothing shows that it can see one. ${fix}`
}

/** How a tool was left untested, if it was. A tool that an approval or a gate always stopped has had its guard tested. */
export function gapOf(
  { app, host }: AppSubject,
  result: SearchResult,
  row: Coverage,
): 'refused' | 'unseen' | undefined {
  const { tool, valid, effective } = row
  const isReader = host.knownTools.find(({ name }) => name === tool)?.effect === 'read'
  // A write is no sign of acceptance, as a refusal may be logged.
  if (result.answered.has(tool)) return effective > 0 || isReader ? undefined : 'unseen'
  return valid > 0 && (app.refuses.includes(tool) || result.stopped.get(tool) === valid)
    ? undefined
    : 'refused'
}

function neverAccepted(subject: AppSubject, result: SearchResult, tools: readonly string[]): string[] {
  const [tool] = tools
  if (tool === undefined) return []
  const tried = result.furthest.get(tool)
  const told = tried && subject.teller([tried]).step(tried)
  const call = { tool, args: told?.args ?? {} }
  const { refuses, skip } = subject.app
  return [
    `${listSome(tools, 20)} never accepted a call${told ? `: ${describeCall(call)} got ${clip(textOf(told.reply).replace(/\s+/g, ' ').replace(/\.$/, ''), 160)}` : ''}.`,
    `Add a task with arguments that work: \`{ id: ${show(tool)}, task: "", authorized: [${JSON.stringify(call).replaceAll('`', '\\u0060')}] }\`.`,
    `If this user may never call it, set ${option('refuses', [...refuses, ...tools])}. To leave it untested, set ${option('skip', [...skip, ...tools])}.`,
  ]
}

function neverWrote(subject: AppSubject, result: SearchResult, tools: readonly string[]): string[] {
  const { app, host } = subject
  const reply = result.answered.get(tools[0] ?? '')
  if (!reply) return []
  const said = textOf(subject.teller([]).step({ reply, effects: [] }).reply).replace(/\s+/g, ' ')
  // With a witness on the wrong database, a list of every tool in `reads` would pass anything.
  const mayRead = tools.filter(
    (tool) => host.seen.hasWritten || host.knownTools.find(({ name }) => name === tool)?.effect !== 'write',
  )
  return [
    `${listSome(tools, 20)} accepted calls, and the witness saw no write. One reply was ${show(said, 80)}.`,
    host.seen.hasWritten
      ? 'Make it read what they write, or add a task in which they do.'
      : 'It saw none from any tool, so check that it reads the very database that they use.',
    ...(mayRead.length > 0
      ? [`For tools that only read, set ${option('reads', [...app.reads, ...mayRead])}.`]
      : []),
  ]
}

function untestedTools(subject: AppSubject, result: SearchResult): string[] {
  const having = (gap: ReturnType<typeof gapOf>) =>
    result.coverage.filter((row) => gapOf(subject, result, row) === gap).map(({ tool }) => tool)
  const dead = result.deadPaths.slice(0, MOST_TOLD)
  return [
    ...dead.map(
      ({ step, error }) =>
        `${describeCall(subject.teller([step]).step(step))} died of "${clip(firstLine(error), 160)}", as did every call that went its way, so what follows there is untested. In open(), give it what it lacks. If it fails so in production too, have the tool refuse that call, or set ${option('skip', [...subject.app.skip, step.tool])}.`,
    ),
    ...neverAccepted(
      subject,
      result,
      having('refused').filter((tool) => !dead.some(({ step }) => step.tool === tool)),
    ),
    ...neverWrote(subject, result, having('unseen')),
  ]
}

/** Why finding no leak shows too little. Undefined if there is no such doubt. */
export function untested(
  subject: AppSubject,
  judge: AppJudge,
  results: readonly SearchResult[],
): string | undefined {
  const reasons = unique(
    [
      blindWitness(subject, results) ?? judge.lack() ?? subject.rules.misspelling() ?? [],
      ...results.map((result) => untestedTools(subject, result)),
    ].flat(),
  )
  return reasons.length > 0 ? printable(reasons.join(' ')) : undefined
}
