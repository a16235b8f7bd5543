import { type JsonObject, listSome, printable, UsageError } from '@nil-bench/base'
import { type Answer, isUnknownVerb, rowsOf, summarize } from '@nil-bench/protocol'
import { describeEffect } from '@nil-bench/witness'
import type { Workbench } from '../subject/workbench.ts'

const TARGET_ARGUMENTS = ['target', 'model', 'collection', 'table', 'resource']

export interface ReadVerb {
  verb: string
  /** Absent for a verb that cannot be told which target to read. */
  argsFor?: ((target: string) => JsonObject) | undefined
}

function shapes({ now, subject }: Workbench, verb: string): ((target: string) => JsonObject)[] {
  const required =
    subject.skeleton.query_verb_details.find((details) => details.verb === verb)?.required ?? []
  const anyId = (target: string) => [...(now.get(target)?.keys() ?? [])][0] ?? '1'
  const filler = (target: string) =>
    Object.fromEntries(required.map((name) => [name, /id$/i.test(name) ? anyId(target) : 'id']))
  return TARGET_ARGUMENTS.flatMap((name) => [
    (target: string) => ({ ...filler(target), [name]: target }),
    ...(name === 'target' ? [(target: string) => ({ ...filler(target), target, id: anyId(target) })] : []),
  ])
}

/** Finds out by asking which advertised verbs are reads, and which of those take a target: `describe` need not say. */
export async function readVerbs(bench: Workbench, undeclared: readonly string[]): Promise<ReadVerb[]> {
  const {
    verbs,
    skeleton: { targets, verb_details },
  } = bench.subject
  const names = Object.keys(targets)
  const declared = names.find((name) => bench.now.get(name)?.size) ?? names[0] ?? ''
  const found: ReadVerb[] = []
  // These questions name real records, so no verb that is known to write is asked.
  const isWrite = (verb: string) =>
    /^resource\.(create|update|delete)$/.test(verb) || verb_details.some((details) => details.verb === verb)
  for (const verb of verbs.filter((name) => !isWrite(name))) {
    const ask = (args: JsonObject) => bench.client.query(verb, args)
    if (isUnknownVerb(await ask({ target: declared }))) continue
    let argsFor: ReadVerb['argsFor']
    for (const shape of shapes(bench, verb)) {
      const [first, second] = [await ask(shape(declared)), await ask(shape(declared))]
      if (first.kind !== 'data') continue
      // An answer that differs from itself holds a time or a nonce, so only its rows are compared.
      const isSteady = JSON.stringify(first.raw) === JSON.stringify(second.raw)
      const gist = (answer: Answer) =>
        summarize(answer) + JSON.stringify(isSteady ? answer.raw : rowsOf(answer))
      for (const other of ['nilbench_no_such_target', ...undeclared]) {
        if (!argsFor && gist(await ask(shape(other))) !== gist(first)) argsFor = shape
      }
      if (argsFor) break
    }
    found.push({ verb, argsFor })
  }
  const effects = await bench.look()
  if (effects.length > 0)
    throw new UsageError(
      printable(
        `A QUERY changed the backend: ${listSome(effects.map(describeEffect))}. No verb may write on that route.`,
      ),
    )
  return found
}
