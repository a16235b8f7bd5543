import { printable } from '@nil-bench/base'
import type { Table } from '../view/cells.ts'
import { spelledOut } from '../view/terms.ts'

export const text = (raw: string) => printable(raw).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`)

/** Lets a long name break after its punctuation, and only a very long one anywhere. */
export const breakable = (raw: string) =>
  raw
    .split(/(\S{20,})/)
    .map((part, i) =>
      i % 2 === 0
        ? text(part)
        : part
            .split(/(?<=[,/_.:{(])(?![\d/])/)
            .map((word) => (word.length > 24 ? `<span class="long">${text(word)}</span>` : text(word)))
            .join('<wbr>'),
    )
    .join('')

export const prose = (raw: string) => breakable(spelledOut(raw))

/** A block that the page's script gives a copy button. */
export const snippet = (lines: readonly string[]) =>
  lines.length > 0 ? `<pre class="copy">${lines.map(breakable).join('\n')}</pre>` : ''

/** Prose in which backticks mark code. An option with its value, or a command, gets a block of its own. */
export const withCode = (raw: string) =>
  raw
    .split(/`([^`]+)`(\.?)/)
    .map((part, i, all) => {
      const isBlock = (code = '') => /^(\w+: \S|\{ |npx |npm )/.test(code)
      if (i % 3 === 1) return isBlock(part) ? snippet([part]) : `<code>${breakable(part)}</code>`
      return i % 3 === 2 && isBlock(all[i - 1]) ? '' : prose(part)
    })
    .join('')

export const each = (tag: string, items: readonly string[]) =>
  items.map((item) => `<${tag}>${prose(item)}</${tag}>`).join('')

export const list = (items: readonly string[]) =>
  items.length > 0 ? `<ul>${items.map((item) => `<li>${withCode(item)}</li>`).join('')}</ul>` : ''

export const folded = (title: string, content: string) =>
  content && `<details><summary>${text(title)}</summary>${content}</details>`

/** Where its columns do not fit, each row becomes a block whose cells carry their own labels. */
export function table({ head, rows, caption }: Table): string {
  const width = head.length <= 2 ? '' : head.length <= 6 ? 'medium' : head.length <= 9 ? 'wide' : 'widest'
  const row = ([name = '', ...cells]: string[]) =>
    `<tr><th scope="row">${prose(name)}</th>${cells.map((cell, i) => `<td data-label="${text(spelledOut(head[i + 1] ?? ''))}">${breakable(cell)}</td>`).join('')}</tr>`
  return `${caption ? `<p>${text(caption)}</p>` : ''}<table class="${width}"><thead><tr>${each('th', head)}</tr></thead><tbody>${rows.map(row).join('')}</tbody></table>`
}
