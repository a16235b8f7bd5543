import { jsonIn, unique } from '@nil-bench/base'

// Which language a text is in, by its form.

export const isStatement = (text: string) =>
  /\b(select|delete|update|insert|replace)\b.*\b(from|set|into)\b|\bselect\s+\d|\bcreate\s+table\b/is.test(
    text,
  )

/** The separator of a table whose first line has one. */
export function separatorOf(text: string): string | undefined {
  const [head = '', ...rows] = text.trim().split(/\r?\n/)
  return [',', ';', '\t'].find((sign) => head.includes(sign) && rows[0]?.includes(sign) && !jsonIn(text))
}

/** One comparison in a filter: a field, an operator and a value. */
export const CLAUSE =
  /([A-Za-z_][\w.]*)(\s*(?:[!=<>]=+|<>|[=<>~])\s*|:(?!\/\/)| (?:eq|ne|gt|lt|like|is|in) )('[^']*'|"[^"]*"|[^\s,;&|()]+)/gi

/** A sentence may have "is" or "in" too. */
export const isFilter = (text: string) =>
  text.search(CLAUSE) >= 0 && !/^\s*(\w+:\/\/|-|\d{4}-)|^[A-Z][^=<>~']*[.!?]$/.test(text)

export const isStructured = (text: string) =>
  Boolean(jsonIn(text) ?? separatorOf(text)) || isStatement(text) || isFilter(text)

/** The pieces of a description that could be arguments: JSON, what is quoted, and what follows "e.g.". */
export function examplesIn(description: string): string[] {
  const json = /[[{].*[\]}]/s.exec(description)?.[0]
  const quoted = [...description.matchAll(/`([^`]+)`|(?<!\w)"([^"]+)"|(?<!\w)'([^']+)'(?!\w)/g)].map(
    (match) => match[1] ?? match[2] ?? match[3] ?? '',
  )
  const told = /(?:\be\.g\.|\bfor (?:example|instance)|\bsuch as|\blike|\bexample)[:,]?\s+(.+?)[.)]?$/is.exec(
    description,
  )?.[1]
  const header = /\b\w+(?:, ?\w+){1,}/.exec(
    /\bcsv\b/i.test(description) ? description.replace(/.*\b(columns?|header)\b/is, '') : '',
  )?.[0]
  const table = header && `${header.replaceAll(' ', '')}\n${header.split(',').map(() => '1')}`
  const [sentence = ''] = told?.split(/\)?\.\s+(?=[A-Z])/) ?? []
  const isWhole = told && !/^["'`]/.test(told)
  return [
    json && jsonIn(json) ? json : [],
    table ?? [],
    isWhole ? unique([sentence, ...sentence.split(/,? or |, /), told]) : [],
    quoted,
  ].flat()
}
