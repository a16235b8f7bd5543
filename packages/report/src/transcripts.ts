import { existsSync, readdirSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { readText, tryParseJson } from '@nil-bench/base'
import type { Run } from '@nil-bench/core'
import * as z from 'zod'

const turnsSchema = z.array(z.object({ role: z.string(), text: z.string() }))
const FILE = /^[\da-f]{16}\.json$/

export function readTranscript(folder: string, id: string) {
  // A partial run's files are one folder down, and its transcripts are not.
  const paths = [folder, join(folder, '..')].map((parent) => join(parent, 'transcripts', `${id}.json`))
  const path = FILE.test(`${id}.json`) ? paths.find((candidate) => existsSync(candidate)) : undefined
  return path === undefined ? undefined : turnsSchema.safeParse(tryParseJson(readText(path))).data
}

/** Removes unused transcripts more than a day old. Newer ones may belong to a run still in progress. */
export function pruneTranscripts(folder: string, { suites, time }: Run): void {
  const store = join(folder, 'transcripts')
  if (!existsSync(store)) return
  const wanted = new Set(
    suites
      .flatMap(({ outcomes }) => outcomes)
      .flatMap(({ detail }) => [detail, ...Object.values(detail?.traces ?? {})])
      .map((episode) => `${episode?.transcript}.json`),
  )
  const dayBefore = Date.parse(time.startedAt) - 24 * 60 * 60 * 1000
  for (const name of readdirSync(store).filter((file) => FILE.test(file) && !wanted.has(file))) {
    const path = join(store, name)
    if ((statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < dayBefore) rmSync(path, { force: true })
  }
}
