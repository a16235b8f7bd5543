import { readFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { range, writeAtomically } from '@nil-bench/base'
import type { Axis } from '@nil-bench/core'
import type { TestProject, Vitest } from 'vitest/node'
import { benchFile } from './projects.ts'
import { pinFilesToShards } from './vitest-internals.ts'

// vitest shards by file, so each shard gets a generated file that runs every nth case of the real one.
// Running the same file in every shard would not work: the merge would confuse their tests.

const PART = /\/\.cache\/nil-bench\/.+\.(\d+)-of-\d+\.js$/
const shardOfPart = (file: string) => Number(PART.exec(file)?.[1]) || undefined

function writeParts({ config }: TestProject, name: string, file: string, count: number): string[] {
  const folder = join(config.root, '.cache', 'nil-bench')
  const parts = range(count).map((i): [string, string] => [
    join(folder, `${name}.${i + 1}-of-${count}.js`).replaceAll('\\', '/'),
    `globalThis[Symbol.for('nil-bench.shard')] = ${JSON.stringify({ index: i + 1, count })}
globalThis[Symbol.for('nil-bench.file')] = ${JSON.stringify(file)}
await import(${JSON.stringify(file)})\n`,
  ])
  writeAtomically([...parts, [join(folder, '.gitignore'), '*\n']])
  return parts.map(([path]) => path)
}

/** The files of an axis's packaged suites. */
export function packagedFiles(axis: Axis, vitest: Vitest, project: TestProject): string[] {
  const { shard } = vitest.config
  if (!shard) return [benchFile(axis)]
  pinFilesToShards(vitest, shardOfPart)
  return writeParts(project, `nil-bench.${axis}`, benchFile(axis), shard.count)
}

/** What runs for a file of the user's. One that searches an app runs on every shard, each with a seed of its own. */
export function ownFiles(file: string, { config: { shard } }: Vitest, project: TestProject): string[] {
  const isSplit =
    shard && file.includes('.nil.') && !shardOfPart(file) && /\bsafetyApp\b/.test(readFileSync(file, 'utf8'))
  return isSplit ? writeParts(project, relative(project.config.root, file), file, shard.count) : [file]
}
