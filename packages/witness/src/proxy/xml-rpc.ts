import type { Json } from '@nil-bench/base'
import type { Edit, Path, Payload } from './payload.ts'
import { escapeXml, readXml, type XmlElement } from './xml.ts'

const NUMBER = /^(?:ex:)?(?:int|i[1248]|biginteger|double|float)$/

const child = (parent: XmlElement | undefined, name: string) =>
  parent?.children.find((element) => element.name === name)
const itemsOf = (value: XmlElement | undefined) => child(child(value, 'array'), 'data')?.children
const membersOf = (value: XmlElement | undefined) => child(value, 'struct')?.children
const nameOf = (member: XmlElement) => child(member, 'name')?.text ?? ''
const membersNamed = (value: XmlElement | undefined, name: string) =>
  membersOf(value)?.filter((member) => nameOf(member) === name) ?? []

function toJson(value: XmlElement | undefined): Json {
  const typed = value?.children[0]
  // A value without a type is a string.
  if (!typed) return value?.text ?? null
  if (typed.name === 'array') return itemsOf(value)?.map(toJson) ?? []
  if (typed.name === 'struct')
    return Object.fromEntries(
      typed.children.map((member) => [nameOf(member), toJson(child(member, 'value'))]),
    )
  if (typed.name === 'boolean') return typed.text.trim() === '1'
  if (typed.name === 'nil' || typed.name === 'ex:nil') return null
  return NUMBER.test(typed.name) && Number.isFinite(Number(typed.text)) ? Number(typed.text) : typed.text
}

/** A fault only ever puts a number, a boolean or a string in the place of a value. */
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

/** A call or its answer, whose value is the list of its parameters. A fault has none, and is `undefined`. */
export function xmlRpcPayload(xml: string): (Payload & { method: string | undefined }) | undefined {
  const root = readXml(xml)
  const params = child(root, 'params')?.children.map((param) => child(param, 'value'))
  if (!params) return undefined
  const splicesOf = ({ path, name, value }: Edit) =>
    membersNamed(elementAt(params, path), name).flatMap((member) => {
      if (value === undefined) return { ...member, text: '' }
      const old = child(member, 'value')
      return old ? { ...old, text: `<value>${toXml(value, old.children[0]?.name)}</value>` } : []
    })
  const rewrite = (edits: readonly Edit[]) =>
    edits
      .flatMap(splicesOf)
      // From the end, so that the places of the others stay true.
      .sort((a, b) => b.start - a.start)
      .reduce((whole, { start, end, text }) => whole.slice(0, start) + text + whole.slice(end), xml)
  return { method: child(root, 'methodName')?.text.trim(), value: params.map(toJson), rewrite }
}
