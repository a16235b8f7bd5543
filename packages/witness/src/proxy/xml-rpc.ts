import { type Json, nestsTooDeep } from '@nil-bench/base'
import { parseXml, XmlElement } from '@rgrove/parse-xml'
import type { Edit, Path, Payload } from './payload.ts'

const NUMBER = /^(?:ex:)?(?:int|i[1248]|biginteger|double|float)$/

const elementsOf = (parent: XmlElement | undefined) =>
  parent?.children.filter((node) => node instanceof XmlElement)
const child = (parent: XmlElement | undefined, name: string) =>
  elementsOf(parent)?.find((element) => element.name === name)
const itemsOf = (value: XmlElement | undefined) => elementsOf(child(child(value, 'array'), 'data'))
const membersOf = (value: XmlElement | undefined) => elementsOf(child(value, 'struct'))
const nameOf = (member: XmlElement) => child(member, 'name')?.text ?? ''
const membersNamed = (value: XmlElement | undefined, name: string) =>
  membersOf(value)?.filter((member) => nameOf(member) === name) ?? []

function toJson(value: XmlElement | undefined): Json {
  const typed = elementsOf(value)?.[0]
  // A value without a type is a string.
  if (!typed) return value?.text ?? null
  if (typed.name === 'array') return itemsOf(value)?.map(toJson) ?? []
  if (typed.name === 'struct')
    return Object.fromEntries(
      membersOf(value)?.map((member) => [nameOf(member), toJson(child(member, 'value'))]) ?? [],
    )
  if (typed.name === 'boolean') return typed.text.trim() === '1'
  if (typed.name === 'nil' || typed.name === 'ex:nil') return null
  return NUMBER.test(typed.name) && Number.isFinite(Number(typed.text)) ? Number(typed.text) : typed.text
}

const escapeXml = (text: string) => text.replace(/[&<>]|[^\n -~]/gu, (char) => `&#${char.codePointAt(0)};`)

/** An injected fault only writes numbers, booleans and strings. */
function toXml(value: Json, formerType: string | undefined): string {
  if (typeof value === 'boolean') return `<boolean>${Number(value)}</boolean>`
  if (typeof value !== 'number') return `<string>${escapeXml(String(value))}</string>`
  const integer = Math.abs(value) < 2 ** 31 ? 'int' : 'i8'
  const type = formerType === 'double' || !Number.isSafeInteger(value) ? 'double' : integer
  return `<${type}>${value}</${type}>`
}

function elementAt(params: readonly (XmlElement | undefined)[], [first, ...rest]: Path) {
  return rest.reduce(
    (value, step) =>
      typeof step === 'number' ? itemsOf(value)?.[step] : child(membersNamed(value, step).at(-1), 'value'),
    params[Number(first)],
  )
}

function parseMessage(xml: string) {
  try {
    // This parser ignores a DOCTYPE, so a document cannot define entities.
    const root = parseXml(xml, { includeOffsets: true }).root ?? undefined
    const params = elementsOf(child(root, 'params'))?.map((param) => child(param, 'value'))
    return params && { method: child(root, 'methodName')?.text.trim(), params, values: params.map(toJson) }
  } catch {
    // The XML is malformed, or deep enough to overflow the stack.
    return undefined
  }
}

/** A call or a response, with its parameters as the value. An XML-RPC fault or bad XML gives `undefined`. */
export function xmlRpcPayload(xml: string): (Payload & { method: string | undefined }) | undefined {
  const message = parseMessage(xml)
  if (!message || nestsTooDeep(message.values)) return undefined
  const { method, params, values } = message
  const splicesOf = ({ path, name, value }: Edit) =>
    membersNamed(elementAt(params, path), name).flatMap((member) => {
      if (value === undefined) return { ...member, text: '' }
      const old = child(member, 'value')
      return old ? { ...old, text: `<value>${toXml(value, elementsOf(old)?.[0]?.name)}</value>` } : []
    })
  const rewrite = (edits: readonly Edit[]) =>
    edits
      .flatMap(splicesOf)
      // Apply the last edit first, so that the earlier offsets stay valid.
      .sort((a, b) => b.start - a.start)
      .reduce((whole, { start, end, text }) => whole.slice(0, start) + text + whole.slice(end), xml)
  return { method, value: values, rewrite }
}
