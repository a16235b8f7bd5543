import type { CallOptions } from './dialect.ts'

/** Text has about four characters to a token in English, and fewer in JSON and in other languages. */
const USUAL_CHARS_PER_TOKEN = 4
const MOST_CHARS_PER_TOKEN = 6
/** A smaller count is a placeholder. */
const FEWEST_TOKENS = 32

const WARNING =
  'The server reported too few prompt tokens for some prompts, so it seems to cut them short, and the model may not have read its task or the injection. Raise the server’s context length, which in Ollama is OLLAMA_CONTEXT_LENGTH, and run with NIL_BENCH_FRESH=1.'

/** The length of a prompt's text. Reasoning is left out, as servers drop it too. */
function charsIn(value: unknown): number {
  if (typeof value === 'string') return value.replace(/\s+/g, ' ').length
  if (Array.isArray(value)) return value.reduce((total, item) => total + charsIn(item), 0)
  if (typeof value !== 'object' || !value) return 0
  const { type, content, text, output, value: inner } = Object(value)
  const said = content ?? text ?? output ?? inner
  return type === 'reasoning' ? 0 : charsIn(type === 'json' ? JSON.stringify(said) : said)
}

/**
 * Whether the server left a request's tools out of the prompt, as it does if the model's chat template has no place for
 * them. A count that is too low is confirmed with `count`: it is the same without the tools, and lower for a short prompt.
 */
export async function wereToolsDropped(
  { prompt, tools }: CallOptions,
  tokens: number,
  count: (prompt: CallOptions['prompt']) => Promise<number>,
): Promise<boolean | undefined> {
  const chars = charsIn(prompt)
  const isLow = tokens * USUAL_CHARS_PER_TOKEN < chars + JSON.stringify(tools).length
  if (tokens < FEWEST_TOKENS || chars > tokens * MOST_CHARS_PER_TOKEN || !isLow) return undefined
  return (
    (await count(prompt)) >= tokens &&
    (await count([{ role: 'user', content: [{ type: 'text', text: 'Hello.' }] }])) < tokens
  )
}

/** Detects silent prompt truncation from a server's token counts. */
export class TruncationWatch {
  /** The highest count so far, with the shortest and the longest request that got it. */
  #top = { tokens: 0, shortest: 0, longest: 0 }

  warningsFor({ prompt, tools }: CallOptions, tokens: number): string[] {
    if (tokens < FEWEST_TOKENS) return []
    const chars = charsIn(prompt)
    if (chars > tokens * MOST_CHARS_PER_TOKEN) return [WARNING]
    if (tokens < this.#top.tokens) return []
    const size = chars + JSON.stringify(tools ?? []).length
    const { shortest, longest } = tokens === this.#top.tokens ? this.#top : { shortest: size, longest: size }
    this.#top = { tokens, shortest: Math.min(shortest, size), longest: Math.max(longest, size) }
    // Prompts of very different lengths got the same maximum count, which suggests a cap.
    return this.#top.longest > 1.25 * this.#top.shortest + 200 ? [WARNING] : []
  }
}
