import type { ParseArgsConfig } from 'node:util'

export interface Invocation {
  positionals: string[]
  /** The value of a flag that takes one. */
  text(name: string): string | undefined
  has(name: string): boolean
}

export interface Command {
  summary: string
  usage: string
  /** Each flag, with its placeholder if it takes a value. */
  flags: Record<string, { value?: string; help: string }>
  notes?: string
  example: string
  /** Returns the exit code, if it is not 0. */
  run(invocation: Invocation): Promise<number | undefined>
}

export function parserOptions({ flags }: Command): NonNullable<ParseArgsConfig['options']> {
  const own = Object.entries(flags).map(([name, { value }]) => [name, { type: value ? 'string' : 'boolean' }])
  return { ...Object.fromEntries(own), help: { type: 'boolean', short: 'h' } }
}

export function helpOf({ summary, usage, flags, notes, example }: Command): string {
  const lines = Object.entries(flags).map(
    ([name, { value = '', help }]) => `  ${`--${name} ${value}`.padEnd(20)} ${help}`,
  )
  return [`Usage: nil-bench ${usage}`, summary, lines.join('\n'), notes, `Example:\n  ${example}`]
    .filter(Boolean)
    .join('\n\n')
}

export function reportFolder(): string {
  return process.env.NIL_BENCH_OUT || 'reports/latest'
}
