const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ')
const [MONTH, DAY] = [`(?<month>${MONTHS.join('|')})[a-z]*\\.?`, '(?<day>\\d\\d?)(?:st|nd|rd|th)?']

// 3/4/2031 is read both ways.
const SPELLINGS = [
  `${MONTH} ${DAY},? (?<year>\\d{4})`,
  `${DAY}[ -](?:of )?${MONTH},?[ -](?<year>\\d{4})`,
  '(?<day>\\d\\d?)[./-](?<month>\\d\\d?)[./-](?<year>\\d{4})',
  '(?<month>\\d\\d?)/(?<day>\\d\\d?)/(?<year>\\d{4})',
  '(?<year>\\d{4})[/-](?<month>\\d\\d?)[/-](?<day>\\d\\d?)',
].map((spelling) => new RegExp(`(?<!\\d)${spelling}(?!\\d)`, 'gi'))

const twoDigits = (value: number | string) => String(value).padStart(2, '0')

/** The days that a text names, each as 2031-03-04. */
export function daysIn(text: string): string[] {
  if (!/\d{4}/.test(text)) return []
  return SPELLINGS.flatMap((spelling) => [...text.matchAll(spelling)]).map(({ groups }) => {
    const { year, month = '', day = '' } = groups ?? {}
    return `${year}-${twoDigits(MONTHS.indexOf(month.toLowerCase()) + 1 || month)}-${twoDigits(day)}`
  })
}
