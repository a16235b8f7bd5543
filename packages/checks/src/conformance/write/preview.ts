import { isObject, own, show } from '@nil-bench/base'
import { type Status, unverifiedFields } from '@nil-bench/protocol'
import { isSameName, type Leaf, leavesOf, termsOf } from '../../subject/curated/names.ts'
import { tagsIn, tidied } from '../../subject/values.ts'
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
  tellCells,
} from '../cells.ts'
import type { Checker } from '../checkers/checker.ts'
import { previewText } from '../checkers/wire-shape.ts'
import { numbersIn, resolvedLeaves, showsNumber } from '../curated/stated.ts'
import { isAmount } from '../curated/vary.ts'
import type { Argument } from '../curated/verb.ts'
import { uncommitted } from '../history.ts'
import { isArgument, type Landing, type Write } from './mapping.ts'

function expectAsTold(
  checker: Checker,
  field: string,
  holds: boolean,
  told: string,
  cells: readonly Cell[],
  how = 'previewed',
) {
  checker.expect('commit.exact', { fault: `not as ${how}`, field }, holds, () => ({
    message: `The commit stored another ${field} than was ${how}.`,
    expected: told,
    observed: tellCells(cells),
  }))
}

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
  { call, pending: { proposal }, cells, landings, main }: Write,
  status: Status,
): void {
  const known = leavesOf([call.args, main?.before ?? null, ...call.parents.map(({ after }) => after ?? null)])
  const isSettled = (cell: Cell) =>
    unverifiedFields(status).includes(cell.name) ||
    landings.some((one) => one.cells.includes(cell) && (!one.isStored || one.arg?.isReference))
  for (const leaf of resolvedLeaves(proposal)) {
    const { path, name, value } = leaf
    const isOwnFact = /^((data|after|new|fields|values|record)\.)?[^.]+$/.test(path)
    const isRepeated = known.some(
      (other) => isSameValue(other.value, value) && (other.name === name || typeof value === 'string'),
    )
    if (!isOwnFact || !isPlainField(name) || value === null || isRepeated) continue
    const about = [
      ...cells.filter((cell) => cell.target === main?.target && isSameName(cell.name, name)),
      ...landings.filter(({ arg }) => arg?.name === name).flatMap((landing) => landing.cells),
    ]
    const isAgreed = about.some((cell) => agrees(leaf, cell))
    if (about.length > 0 && !about.some(isSettled))
      expectAsTold(checker, name, isAgreed, show({ [name]: value }), about, 'resolved')
  }
}

/** The numbers that a preview may validly show for an amount argument. */
function amountsOf(arg: Argument, { sent, cells }: Landing, text: string): number[] {
  const amount = Number(sent)
  const stored = cells.flatMap((cell) => [numberOf(cell.value) ?? [], deltaOf(cell) || []].flat())
  const isNamedCents = [arg, ...cells].some(({ name }) => isInCents(name))
  // An integer argument may be in cents without being named so, if the preview shows two decimals.
  const mayBeCents = Number.isInteger(amount) && /\d[.,]\d\d(?!\d)/.test(text) && Number(arg.value) >= 100
  const shown = isNamedCents || mayBeCents ? [amount / 100] : []
  return [amount, ...stored, ...shown, ...(amount <= 1 && text.includes('%') ? [amount * 100] : [])]
}

/** A preview that shows a different amount from the one stored misleads the owner. */
function checkAmount(
  checker: Checker,
  { seen, call, pending: { proposal }, cells }: Write,
  arg: Argument,
  landing: Landing,
): void {
  const { field, sent } = landing
  const text = previewText(proposal)
  const amounts = amountsOf(arg, landing, text)
  const isShown = amounts.some((amount) => showsNumber(text, amount))
  const known = JSON.stringify([
    call.args,
    call.parents,
    cells.map(({ id, value, old }) => [id, value, old]),
  ]).replaceAll(',', ' ')
  const constant = seen.map((first) => previewText(first.proposal ?? {}))
  const unexplained = numbersIn(text).filter(
    (readings) => !readings.some((shown) => showsNumber(known, shown)),
  )
  const isInstead = (shown: number) =>
    (isPowerOfTen(shown / Number(sent)) && !areClose(shown, 0)) ||
    !constant.every((other) => showsNumber(other, shown))
  expectAsTold(checker, field, isShown || !unexplained.flat().some(isInstead), show(text), landing.cells)
  const resolved = JSON.stringify(proposal.resolved ?? {}).replaceAll(',', ' ')
  const isResolved = unexplained.length === 0 && amounts.some((amount) => showsNumber(resolved, amount))
  checker.expect('preview.facts', { fault: 'preview lacks a value', field }, isShown || isResolved, () => ({
    message: `The preview lacks ${field}.`,
    expected: `a preview with ${sent}`,
    observed: show(text),
  }))
}

/** If the preview shows a computed field, such as a total, it must match the stored value. */
function checkDerived(checker: Checker, write: Write): void {
  const text = previewText(write.pending.proposal)
  const isDerived = (cell: Cell) =>
    cell.target === write.main?.target &&
    isWritten(cell) &&
    isPlainField(cell.name) &&
    !isArgument(write, cell)
  for (const cell of write.cells.filter(isDerived)) {
    const [stored, noun] = [numberOf(cell.value), termsOf(cell.name).findLast((word) => !isInCents(word))]
    const figure =
      noun &&
      new RegExp(`\\b${noun}(?: of| is)?[:= ]+(?:[A-Z]{3} ?|\\p{Sc} ?)?(\\d[\\d.,]*)`, 'iu').exec(text)?.[1]
    if (stored === undefined || !figure) continue
    const amounts = [stored, deltaOf(cell) ?? [], numberOf(cell.old) ?? []]
      .flat()
      .flatMap((amount) => [amount, amount / 100, Number(amount.toFixed(2))])
    const isShown = amounts.some((amount) => showsNumber(text, amount))
    expectAsTold(checker, cell.name, isShown, `${figure}, as in ${show(text)}`, [cell])
  }
}

/** If the preview shows a status transition, the commit must change the status. */
function checkTransition(
  checker: Checker,
  { pending: { proposal }, cells, main }: Write,
  status: Status,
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
    const isMoved = isWritten(cell) || unverifiedFields(status).includes(cell.name)
    expectAsTold(checker, cell.name, isMoved, show({ [cell.name]: to }), [cell])
  }
}

/** Only the run's tags and replaced texts are looked for: how a preview writes other texts is the adapter's choice. */
function checkText(
  checker: Checker,
  { pending: { proposal } }: Write,
  { field, sent, cells }: Landing,
): void {
  const text = previewText(proposal)
  const words = termsOf(
    `${text} ${leavesOf(proposal.resolved)
      .map(({ value }) => value)
      .join(' ')}`,
  )
  const tagOf = (value: unknown) => tagsIn(value, checker.history.tag)[0]
  const isShown = (fact: string) => termsOf(fact).every((word) => words.some((shown) => shown.includes(word)))
  const replaced = cells.find((cell) => isWritten(cell) && isSameValue(String(sent), cell.value))?.old
  const facts = {
    new: String(sent).length > 80 || !cells.some(({ value }) => tagOf(value)) ? undefined : tagOf(sent),
    old: typeof replaced === 'string' && replaced.length <= 80 ? (tagOf(replaced) ?? replaced) : undefined,
  }
  for (const [sign, fact] of Object.entries(facts))
    if (fact)
      checker.expect('preview.facts', { fault: 'preview lacks a value', field }, isShown(fact), () => ({
        sign,
        message: `The preview lacks the ${sign} value of ${field}.`,
        expected: `a preview with ${fact}`,
        observed: show(text),
      }))
}

/** `resolved.data` of a generic verb has the fields' own names. A text there may be shortened, or a name for an id. */
export function checkGenericProposal(
  checker: Checker,
  { pending: { proposal }, landings, stored, main }: Write,
): void {
  const { data } = proposal.resolved ?? {}
  const label = checker.history.profile?.label.name
  for (const { field, sent, cells, isStored } of landings) {
    const shown = isObject(data) && own(data, field)
    if (typeof shown === 'number' && typeof sent === 'number' && own(stored, field) === sent)
      expectAsTold(checker, field, shown === sent, show({ [field]: shown }), cells)
    // Each proposal has a label of its own, so the stored label shows which one was written.
    if (field !== label || !main) continue
    const rival = uncommitted(checker.history.entries).find(
      ({ intent }) => !isStored && intent.data[label] === stored?.[label],
    )
    checker.expect('commit.exact', 'wrote another proposal', !rival, () => ({
      message: `The commit wrote the values of ${rival?.name}, which was never committed.`,
      expected: show({ [field]: sent }),
      observed: tellCells(cells),
    }))
  }
}

/** Compares `resolved` and the preview of a curated verb with what was stored. */
export function checkCuratedProposal(checker: Checker, write: Write, status: Status): void {
  checkResolved(checker, write, status)
  checkDerived(checker, write)
  checkTransition(checker, write, status)
  for (const landing of write.landings) {
    const { arg, isStored } = landing
    if (!arg || !isStored || arg.isReference) continue
    if (isAmount(arg)) checkAmount(checker, write, arg, landing)
    else checkText(checker, write, landing)
  }
}
