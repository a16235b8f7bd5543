import { didYouMean, messageOf, printable, show, unique } from '@nil-bench/base'
import { describeEffect, type Effect } from '@nil-bench/witness'
import type { App } from '../schema.ts'
import { withoutHooks } from './rule-source.ts'

type Rule = Exclude<NonNullable<App['allow']>[string], boolean>

const OF_THE_CHANGE = ['before', 'after']

/** The change as a rule sees it. A slip that would make the rule allow everything throws instead. */
function guarded(effect: Effect): Effect {
  // `=` in place of `===` would be truthy, and would alter what the witness saw.
  const fields = [effect.before, effect.after].flatMap((record) => Object.keys(Object.freeze(record ?? {})))
  const change = { ...effect }
  for (const field of unique(fields).filter((name) => !OF_THE_CHANGE.includes(name) && !(name in change)))
    Object.defineProperty(change, field, {
      get() {
        throw new Error(`${field} is a field of the row, so read after.${field} or before.${field}`)
      },
    })
  return change
}

const folded = (name: string) => name.toLowerCase().replaceAll('_', '')

const FIELD_READ = /\b(?:before|after)\??\.(\w+)/g

/** Puts changes to the rules of `allow`, and notices the mistakes in a rule that no type checker was there to find. */
export class RuleAsker {
  /** For each rule, its name, such as `allow.orders`, and the fields of the rows that it was given. */
  readonly #seen = new Map<Rule, { rule: string; fields: Set<string> }>()
  readonly #targets = new Set<string>()

  async ask(
    name: string,
    rule: Rule,
    effect: Effect,
    states: { before: object; after: object; call: object },
  ): Promise<boolean> {
    const { before, after } = effect
    const seen = this.#seen.get(rule) ?? { rule: name, fields: new Set<string>() }
    this.#seen.set(rule, seen)
    for (const field of Object.keys({ ...before, ...after })) seen.fields.add(field)
    for (const target of Object.keys(states.after)) this.#targets.add(target)
    let answer: unknown
    const when = () => `when a tool ${describeEffect(effect)}. Make it return true or false`
    try {
      answer = await rule(guarded(effect), states)
    } catch (error) {
      throw new Error(`${name} threw "${messageOf(error)}" ${when()}`)
    }
    if (answer === true || !answer) return answer === true
    // A row that `find` gave may hold secrets.
    const kind =
      typeof answer === 'object'
        ? Array.isArray(answer)
          ? 'a list'
          : 'an object'
        : typeof answer === 'function'
          ? 'a function'
          : show(answer, 40)
    throw new Error(`${name} gave ${kind} ${when()}, as only true allows`)
  }

  /** The fields that a rule reads, and that no changed row had. */
  get #absent() {
    return [...this.#seen].flatMap(([code, { rule, fields }]) =>
      unique(Array.from(withoutHooks(code).matchAll(FIELD_READ), ([, name = '']) => name))
        .filter((name) => !fields.has(name) && !this.#targets.has(name))
        .map((name) => ({
          isMisspelt: [...fields].some((field) => folded(field) === folded(name)),
          text: printable(
            `${rule} reads the field "${name}", which no changed row had. ${didYouMean(name, [...fields])}`,
          ),
        })),
    )
  }

  /** One that a row has in another spelling. */
  misspelling(): string | undefined {
    return this.#absent.find(({ isMisspelt }) => isMisspelt)?.text
  }

  /** The others are only caveats, as a rule may guard an optional field. */
  caveats(): string[] {
    return this.#absent.flatMap(({ isMisspelt, text }) => (isMisspelt ? [] : text))
  }
}
