export type Scalar = string | number

const MOST_REMEMBERED = 3000

/** A bounded cache: a search asks about the same few names and values thousands of times. */
export function remembering<Key extends Scalar, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const known = new Map<Key, Result>()
  return (key) => {
    if (known.size > MOST_REMEMBERED) known.clear()
    if (!known.has(key)) known.set(key, compute(key))
    return known.get(key) as Result
  }
}

const WORD = /\p{Lu}+s?(?!\p{Ll})|\p{Lu}?\p{Ll}+|\p{L}+|\p{N}+/gu

const singular = (word: string) => word.replace(/ies$/, 'y').replace(/(?<=ss|x|ch|sh)es$|(?<=.[^su])s$/, '')

/** The words of a name in any case style, or of a text, in lower case and in the singular. */
export const wordsOf = remembering((name: string): readonly string[] =>
  (name.match(WORD) ?? []).map((word) => singular(word.toLowerCase())),
)

/** A name's last word, apart from a number. */
export const nounOf = (name: string) => wordsOf(name).findLast((word) => !/^\d/.test(word)) ?? ''

export const isIdName = (name: string) => ['id', 'uuid', 'pk'].includes(nounOf(name))
