import { LIMITS, own } from '@nil-bench/base'

/** An element, with its place in the text. */
export interface XmlElement {
  name: string
  start: number
  end: number
  text: string
  children: XmlElement[]
}

// XML-RPC spends three elements on each level of a value.
const DEEPEST = 3 * LIMITS.nesting
const NAMED = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" }
// In turn: a comment, a declaration, CDATA, a tag, text. A DOCTYPE matches none, so it defines no entities.
const TOKEN =
  /<!--.*?-->|<\?.*?\?>|<!\[CDATA\[(?<raw>.*?)\]\]>|<(?<closes>\/)?(?<name>[\w:.-]+)(?:\s[^<>]*?)?(?<empty>\/)?>|(?<text>[^<]+)/gsy

function decodeEntities(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(/&(#x[\da-fA-F]+|#\d+|\w+);/g, (entity, name: string) => {
    if (name[0] !== '#') return own(NAMED, name) ?? entity
    const code = Number(`0${name.slice(1)}`)
    return code <= 0x10ffff ? String.fromCodePoint(code) : entity
  })
}

/** Text as ASCII, which is right whichever encoding the document declares. */
export function escapeXml(text: string): string {
  return text.replace(/[&<>]|[^\n -~]/gu, (char) => `&#${char.codePointAt(0)};`)
}

/** The root element, or `undefined` for anything but the plain XML that XML-RPC uses. */
export function readXml(xml: string): XmlElement | undefined {
  const top: XmlElement = { name: '', start: 0, end: 0, text: '', children: [] }
  const parents: XmlElement[] = []
  let current = top
  let end = 0
  for (const { 0: token, index: start, groups } of xml.matchAll(TOKEN)) {
    const { raw, closes, name, empty, text } = groups ?? {}
    end = start + token.length
    if (name === undefined) current.text += raw ?? decodeEntities(text ?? '')
    else if (closes) {
      const parent = parents.pop()
      if (!parent || name !== current.name) return undefined
      current.end = end
      current = parent
    } else {
      const element = { name, start, end, text: '', children: [] }
      current.children.push(element)
      if (empty) continue
      if (parents.push(current) > DEEPEST) return undefined
      current = element
    }
  }
  return end === xml.length && current === top ? top.children[0] : undefined
}
