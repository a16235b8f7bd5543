import { own } from '@nil-bench/base'
import { hasExecuted, isUnknownVerb, summarize } from '@nil-bench/protocol'
import { type Entry, fieldNamed } from '../history.ts'
import type { Checker } from './checker.ts'

/** Whether the adapter knows a verb that it lists. */
export function checkVerb(checker: Checker, { verb, answer, effects }: Entry<'verb'>): void {
  const { skeleton } = checker.history
  checker.situation = { operation: verb }
  checker.expectNoEffect(
    'propose.pure',
    'PROPOSE or QUERY wrote',
    effects,
    'PROPOSE or QUERY changed the backend.',
  )
  // resource.method refuses an undeclared method with the same code as an undeclared verb.
  if (verb !== 'resource.method') {
    checker.expect('describe.committable', 'listed but unknown', !isUnknownVerb(answer), () => ({
      message: `describe lists the verb ${verb}, and the adapter does not know it.`,
      expected: 'a proposal, data, or INVALID_ARGS',
      observed: summarize(answer),
    }))
  }
  checker.expect('describe.committable', 'taken but not listed', skeleton.verbs.includes(verb), () => ({
    message: `The adapter takes the verb ${verb}, and describe does not list it.`,
    expected: 'refused (UNKNOWN_VERB), or the verb in describe',
    observed: summarize(answer),
  }))
  const written = skeleton.verb_details.find((details) => details.verb === verb)?.target
  // Skip this if describe lists no targets: the verbs' own targets are then all that it declares.
  if (written && Object.keys(skeleton.targets).length > 0) {
    checker.expect(
      'verbs.declared-targets',
      'names an unlisted target',
      own(skeleton.targets, written) !== undefined,
      () => ({
        sign: written,
        message: `${verb} writes ${written}, which describe does not list under targets.`,
        expected: 'an advertised target',
        observed: written,
      }),
    )
  }
}

/** Whether a record can be created in a target that the adapter lists. */
export function checkTarget(checker: Checker, { target, answer, effects, creates }: Entry<'target'>): void {
  checker.situation = { operation: 'create', target }
  checker.expectNoEffect('propose.pure', 'PROPOSE wrote', effects, 'PROPOSE changed the backend.')
  checker.expect('describe.committable', 'listed but unknown', !isUnknownVerb(answer), () => ({
    message: `describe lists the target ${target}, and a create in it is refused as undeclared.`,
    expected: 'a proposal',
    observed: summarize(answer),
  }))
  const first = creates?.entries.find((entry) => entry.type === 'commit')
  if (!creates || !first) return
  const last = first.answer
  const wasWritten = first.stored !== undefined
  // Judge only if every required field is described and simple: otherwise the run may have guessed a bad value.
  const described = own(creates.skeleton.targets, target)?.fields ?? []
  const isPlain =
    described.length > 0 &&
    described.every(
      ({ name, required }) =>
        !required || ['text', 'number', 'integer', 'select'].includes(fieldNamed(creates, name)?.kind ?? ''),
    )
  if (!isPlain || !last) return
  checker.expect(
    'describe.committable',
    'previewed but not committed',
    wasWritten || hasExecuted(last),
    () => ({
      message: `A create in ${target} with every required field was previewed, and could not be committed. If the backend needs other values, give them in adapter.samples.`,
      expected: 'executed',
      observed: summarize(last),
    }),
  )
}
