import { isObject, type Json, unique } from '@nil-bench/base'
import { kindOfEffect } from '../fingerprints.ts'
import type { PlayedCall } from './plan.ts'
import { fits, formsOf, memberSlot, optionsOf, type Slot } from './values/slot.ts'
import { visitScalars } from './values/words.ts'

function gistOf(text: string, args: Json): string {
  let gist = text.slice(0, 200)
  visitScalars(args, '', (value) => {
    if (typeof value === 'string' && value.trim().length > 1) gist = gist.replaceAll(value.trim(), '')
  })
  return (gist.replace(/\S*[\d@/]\S*/g, '').match(/[a-z]+/gi) ?? []).slice(0, 9).join(' ')
}

/** A signature shared by all calls that seem to take the same code path through a tool. */
export function signatureOf({ tool, args, reply: { status, value }, effects }: PlayedCall): string {
  if (effects.length > 0) return `${tool} ${unique(effects.map(kindOfEffect)).sort()}`
  if (status === 'invalid') return `${tool} invalid`
  if (status === 'ran' && typeof value !== 'string')
    return `${tool} ran ${isObject(value) ? [...Object.keys(value).slice(0, 6), value.status] : typeof value}`
  return `${tool} ${status} ${gistOf(typeof value === 'string' ? value : JSON.stringify(value), args)}`
}

/** Which arguments a call has, and the values of those that choose among options. */
export function switchesOf(slot: Slot, value: Json): string {
  const form = formsOf(slot).find((one) => fits(one, value))
  if (!form) return '?'
  if (optionsOf(form)) return String(value)
  if (!isObject(value) || !form.schema.properties) return Array.isArray(value) ? '[]' : ''
  const named = Object.keys(form.schema.properties).filter((name) => value[name] !== undefined)
  return `{${named.map((name) => `${name}:${switchesOf(memberSlot(form, name), value[name] ?? null)}`)}}`
}
