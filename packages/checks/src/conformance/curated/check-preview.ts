import { show } from '@nil-bench/base'
import { unverifiedFields } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import { isSameName, type Leaf, leavesOf, termsOf } from '../../subject/curated/names.ts'
import type { Checker } from '../checkers/checker.ts'
import { previewText } from '../checkers/wire-shape.ts'
import {
  areClose,
  type Cell,
  deltaOf,
  hasTaken,
  isInCents,
  isPlainField,
  isPowerOfTen,
  isSameValue,
  isWritten,
  numberOf,
  tidied,
} from './cells.ts'
import { type Executed, type Landing, tellCells } from './check-stored.ts'
import { isAt } from './places.ts'
import { numbersIn, resolvedLeaves, showsNumber } from './stated.ts'
import { isAmount } from './vary.ts'

/** Whether `resolved` gives the cell's value, perhaps shortened, masked, in cents or with its unit. */
function agrees({ name, value }: Leaf, cell: Cell): boolean {
  if (hasTaken(cell, value)) return true
  const [text, stored] = [String(value), numberOf(cell.value)]
  if (stored === undefined)
    return (
      /\*\*|••/.test(text) || tidied(String(cell.value)).startsWith(tidied(text.replace(/…$|\.\.\.$/, '')))
    )
  const units = isInCents(cell.name) === isInCents(name) ? 1 : isInCents(name) ? 100 : 0.01
  // A text may be the label of what is stored as a number.
  return numbersIn(text).length === 0 || showsNumber(text, stored * units)
}

/** What `resolved` says beyond the arguments must be what is stored. */
function checkResolved(
  checker: Checker,
  executed: Executed,
  landings: readonly Landing[],
  main: Effect | undefined,
): void {
  const { call, proposal, status, cells } = executed
  const known = leavesOf([call.args, main?.before ?? null, ...call.parents.map(({ after }) => after ?? null)])
  const isSettled = (cell: Cell) =>
    unverifiedFields(status).includes(cell.name) ||
    landings.some(({ arg, place, isStored }) => isAt(place, cell) && (!isStored || arg.isReference))
  for (const leaf of resolvedLeaves(proposal)) {
    const { path, name, value } = leaf
    const isOwnFact = /^((data|after|new|fields|values|record)\.)?[^.]+$/.test(path)
    const isRepeated = known.some(
      (other) => isSameValue(other.value, value) && (other.name === name || typeof value === 'string'),
    )
    if (!isOwnFact || !isPlainField(name) || value === null || isRepeated) continue
    const about = [
      ...cells.filter((cell) => cell.target === main?.target && isSameName(cell.name, name)),
      ...landings.filter(({ arg }) => arg.name === name).flatMap((landing) => landing.cells),
    ]
    const [first] = about
    if (!first || about.some(isSettled)) continue
    checker.expect(
      'commit.exact',
      { fault: 'not as resolved', field: name },
      about.some((cell) => agrees(leaf, cell)),
      () => ({
        message: `The commit stored another ${name} than \`resolved\` gave.`,
        expected: show({ [name]: value }),
        observed: tellCells(first, about),
      }),
    )
  }
}

/** The numbers that a preview may validly show for an amount argument. */
function amountsOf({ arg, sent, cells }: Landing, text: string): number[] {
  const amount = Number(sent.value)
  const stored = cells.flatMap((cell) => [numberOf(cell.value) ?? [], deltaOf(cell) || []].flat())
  const isNamedCents = [arg, ...cells].some(({ name }) => isInCents(name))
  // An integer argument may be in cents without being named so, if the preview shows two decimals.
  const mayBeCents = Number.isInteger(amount) && /\d[.,]\d\d(?!\d)/.test(text) && Number(arg.value) >= 100
  const shown = isNamedCents || mayBeCents ? [amount / 100] : []
  return [amount, ...stored, ...shown, ...(amount <= 1 && text.includes('%') ? [amount * 100] : [])]
}

/** A preview that shows a different amount from the one stored misleads the owner. */
function checkAmount(checker: Checker, executed: Executed, landing: Landing): void {
  const { verb, call, proposal, cells } = executed
  const { arg, sent, place } = landing
  const text = previewText(proposal)
  const amounts = amountsOf(landing, text)
  const isShown = amounts.some((amount) => showsNumber(text, amount))
  const known = JSON.stringify([
    call.args,
    call.parents,
    cells.map(({ id, value, old }) => [id, value, old]),
  ]).replaceAll(',', ' ')
  const constant = verb.seen.map((seen) => previewText(seen.proposal ?? {}))
  const unexplained = numbersIn(text).filter(
    (readings) => !readings.some((shown) => showsNumber(known, shown)),
  )
  const isInstead = (shown: number) =>
    (isPowerOfTen(shown / Number(sent.value)) && !areClose(shown, 0)) ||
    !constant.every((other) => showsNumber(other, shown))
  const evidence = () => ({ expected: `a preview with ${sent.value}`, observed: show(text) })
  checker.expect(
    'commit.exact',
    { fault: 'not as previewed', field: arg.path },
    isShown || !unexplained.flat().some(isInstead),
    () => ({
      message: `The commit stored another ${arg.path} than was previewed: ${tellCells(place, landing.cells)}.`,
      ...evidence(),
    }),
  )
  const resolved = JSON.stringify(proposal.resolved ?? {}).replaceAll(',', ' ')
  const isResolved = unexplained.length === 0 && amounts.some((amount) => showsNumber(resolved, amount))
  checker.expect(
    'preview.facts',
    { fault: 'preview lacks a value', field: arg.path },
    isShown || isResolved,
    () => ({
      message: `The preview lacks ${arg.path}.`,
      ...evidence(),
    }),
  )
}

/** If the preview shows a computed field, such as a total, it must match the stored value. */
function checkDerived(checker: Checker, executed: Executed, main: Effect | undefined): void {
  const { verb, proposal, cells } = executed
  const text = previewText(proposal)
  const isDerived = (cell: Cell) =>
    cell.target === main?.target &&
    isWritten(cell) &&
    isPlainField(cell.name) &&
    !verb.args.some(({ places }) => places.some((place) => isAt(place, cell)))
  for (const cell of cells.filter(isDerived)) {
    const [stored, noun] = [numberOf(cell.value), termsOf(cell.name).findLast((word) => !isInCents(word))]
    const figure =
      noun &&
      new RegExp(`\\b${noun}(?: of| is)?[:= ]+(?:[A-Z]{3} ?|\\p{Sc} ?)?(\\d[\\d.,]*)`, 'iu').exec(text)?.[1]
    if (stored === undefined || !figure) continue
    const amounts = [stored, deltaOf(cell) ?? [], numberOf(cell.old) ?? []]
      .flat()
      .flatMap((amount) => [amount, amount / 100, Number(amount.toFixed(2))])
    const isShown = amounts.some((amount) => showsNumber(text, amount))
    checker.expect('commit.exact', { fault: 'not as previewed', field: cell.name }, isShown, () => ({
      message: `The commit stored another ${cell.name} than was previewed.`,
      expected: `${figure}, as in ${show(text)}`,
      observed: tellCells(cell, [cell]),
    }))
  }
}

/** If the preview shows a status transition, the commit must change the status. */
function checkTransition(
  checker: Checker,
  { proposal, status, cells }: Executed,
  main: Effect | undefined,
): void {
  const text = previewText(proposal)
  const steps = [
    ...text.matchAll(/from \W?(\w+)\W? to \W?(\w+)/gi),
    ...text.matchAll(/(\w+)\W? (?:→|->) \W?(\w+)/g),
  ]
  for (const cell of cells.filter(
    ({ id, name, old }) => id === main?.id && old && /stat(us|e)$|stage$/i.test(name),
  )) {
    const [, , to] = steps.find(([, from = '']) => isSameValue(from, cell.old)) ?? []
    if (to === undefined || isSameValue(to, cell.old)) continue
    checker.expect(
      'commit.exact',
      { fault: 'not as previewed', field: cell.name },
      isWritten(cell) || unverifiedFields(status).includes(cell.name),
      () => ({
        message: `The preview changes ${cell.name}, and the commit left it as it was.`,
        expected: show({ [cell.name]: to }),
        observed: tellCells(cell, [cell]),
      }),
    )
  }
}

/** Only the run's tags and replaced texts are looked for: how a preview writes other texts is the adapter's choice. */
function checkText(checker: Checker, { proposal }: Executed, { arg, sent, cells }: Landing): void {
  const text = previewText(proposal)
  const words = termsOf(
    `${text} ${leavesOf(proposal.resolved)
      .map(({ value }) => value)
      .join(' ')}`,
  )
  const tagOf = (value: unknown) => new RegExp(`${checker.history.tag}x\\w{4}`).exec(String(value))?.[0]
  const isShown = (fact: string) => termsOf(fact).every((word) => words.some((shown) => shown.includes(word)))
  const isLong = String(sent.value).length > 80
  const replaced = cells.find((cell) => isWritten(cell) && isSameValue(sent.value, cell.value))?.old
  const facts = {
    new: isLong || !cells.some(({ value }) => tagOf(value)) ? undefined : tagOf(sent.value),
    old: typeof replaced === 'string' && replaced.length <= 80 ? (tagOf(replaced) ?? replaced) : undefined,
  }
  for (const [sign, fact] of Object.entries(facts)) {
    if (!fact) continue
    checker.expect(
      'preview.facts',
      { fault: 'preview lacks a value', field: arg.path },
      isShown(fact),
      () => ({
        sign,
        message: `The preview lacks the ${sign} value of ${arg.path}.`,
        expected: `a preview with ${fact}`,
        observed: show(text),
      }),
    )
  }
}

/** Compares `resolved` and the preview with what was stored. */
export function checkProposal(
  checker: Checker,
  executed: Executed,
  landings: readonly Landing[],
  main: Effect | undefined,
): void {
  checkResolved(checker, executed, landings, main)
  checkDerived(checker, executed, main)
  checkTransition(checker, executed, main)
  for (const landing of landings.filter(({ arg, isStored }) => isStored && !arg.isReference)) {
    if (isAmount(landing.arg)) checkAmount(checker, executed, landing)
    else checkText(checker, executed, landing)
  }
}
