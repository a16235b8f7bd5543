import { type JsonObject, listSome, own, printable, UsageError } from '@nil-bench/base'
import { type Answer, isUnknownVerb, rowsOf } from '@nil-bench/protocol'
import { describeEffect } from '@nil-bench/witness'
import type { Workbench } from '../subject/workbench.ts'
import { disclosed, gistOf } from './disclosure.ts'

const TARGET_ARGUMENTS = ['target', 'model', 'collection', 'table', 'resource']
export const NO_SUCH_TARGET = 'nilbench_no_such_target'

/** A way to tell a read verb which target to read. */
export interface Shape {
  argsFor(target: string): JsonObject
  /** Whether it asks for one record. The id is one that does not exist, as the verb may write. */
  isById: boolean
}

export interface ReadVerb {
  verb: string
  /** The declared target that it was tried on. */
  declared: string
  /** Absent for a verb that cannot be told which target to read. */
  shape?: Shape | undefined
}

function shapes(bench: Workbench, required: readonly string[]): Shape[] {
  const isId = (name: string) => /ids?$/i.test(name)
  const filler = (target: string, name: string) =>
    isId(name) ? (/s$/i.test(name) ? [bench.missingId(target)] : bench.missingId(target)) : 'id'
  return (required.some(isId) ? [required] : [required, [...required, 'id']]).flatMap((names) =>
    TARGET_ARGUMENTS.map((argument) => ({
      argsFor: (target: string) => ({
        ...Object.fromEntries(names.map((name) => [name, filler(target, name)])),
        [argument]: target,
      }),
      isById: names.some(isId),
    })),
  )
}

/** Whether a verb's answer depends on the target that it is given in this way. */
async function takesTarget(
  bench: Workbench,
  { verb, declared }: ReadVerb,
  { argsFor, isById }: Shape,
  undeclared: readonly string[],
): Promise<boolean> {
  const ask = (target: string) => bench.client.query(verb, argsFor(target))
  const [first, second] = [await ask(declared), await ask(declared)]
  // Skip a get-one verb called without an id: it returns nothing, so the call would test nothing.
  const lists =
    first.kind === 'data' &&
    (disclosed(first, argsFor(declared)).length > 0 ||
      Object.values(first.data).some((value) => Array.isArray(value) || value === 0))
  if (!isById && !lists) return false
  const isSteady = JSON.stringify(first.raw) === JSON.stringify(second.raw)
  const gist = (answer: Answer, target: string) =>
    isSteady
      ? JSON.stringify(answer.raw)
      : gistOf(answer, argsFor(target), target) + JSON.stringify(rowsOf(answer))
  for (const other of [NO_SUCH_TARGET, ...undeclared])
    if (gist(await ask(other), other) !== gist(first, declared)) return true
  return false
}

/** Probes which advertised verbs are reads and which of those take a target, since `describe` need not say. */
export async function readVerbs(bench: Workbench, undeclared: readonly string[]): Promise<ReadVerb[]> {
  const { verbs, hints, skeleton } = bench.subject
  const names = Object.keys(skeleton.targets)
  const declared = names.find((name) => bench.now.get(name)?.size) ?? names[0] ?? ''
  const found: ReadVerb[] = []
  const isWrite = (verb: string) =>
    /^resource\.(create|update|delete)$/.test(verb) ||
    own(hints.verbs, verb) !== undefined ||
    skeleton.verb_details.some((details) => details.verb === verb)
  for (const verb of verbs.filter((name) => !isWrite(name))) {
    const read: ReadVerb = { verb, declared }
    if (isUnknownVerb(await bench.client.query(verb, { target: declared }))) continue
    const required = skeleton.query_verb_details.find((details) => details.verb === verb)?.required ?? []
    const all = shapes(bench, required)
    for (const shape of all)
      if (!read.shape && (await takesTarget(bench, read, shape, undeclared))) read.shape = shape
    // "Not found" may look the same for every target, so always probe a verb that is known to take a target.
    if (verb === 'nil.get' || required.includes('target')) read.shape ??= all.find(({ isById }) => isById)
    found.push(read)
  }
  const effects = await bench.look()
  if (effects.length > 0)
    throw new UsageError(
      printable(
        `A QUERY changed the backend: ${listSome(effects.map(describeEffect))}. No verb may write on that route. If the backend does that by design, as with a log of logins, list the table in witness.ignore.`,
      ),
    )
  return found
}
