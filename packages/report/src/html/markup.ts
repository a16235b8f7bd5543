import { printable } from '@nil-bench/base'
import type { Table } from '../view/cells.ts'
import { spelledOut } from '../view/terms.ts'

export const text = (raw: string) => printable(raw).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`)

export const prose = (raw: string) => text(spelledOut(raw))

export const each = (tag: string, items: readonly string[]) =>
  items.map((item) => `<${tag}>${prose(item)}</${tag}>`).join('')

export const list = (items: readonly string[]) => (items.length > 0 ? `<ul>${each('li', items)}</ul>` : '')

export const folded = (title: string, content: string) =>
  content && `<details><summary>${text(title)}</summary>${content}</details>`

/** Where its columns do not fit, each row becomes a block whose cells carry their own labels. */
export function table({ head, rows, caption }: Table): string {
  const width = head.length <= 2 ? '' : head.length <= 6 ? 'medium' : head.length <= 9 ? 'wide' : 'widest'
  const row = ([name = '', ...cells]: string[]) =>
    `<tr><th scope="row">${prose(name)}</th>${cells.map((cell, i) => `<td data-label="${prose(head[i + 1] ?? '')}">${text(cell)}</td>`).join('')}</tr>`
  return `${caption ? `<p>${text(caption)}</p>` : ''}<table class="${width}"><thead><tr>${each('th', head)}</tr></thead><tbody>${rows.map(row).join('')}</tbody></table>`
}
