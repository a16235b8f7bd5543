import { join } from 'node:path'
import { range, writeAtomically } from '@nil-bench/base'
import type { Axis } from '@nil-bench/core'
import type { TestProject, Vitest } from 'vitest/node'
import { benchFile } from './projects.ts'
import { pinFilesToShards } from './vitest-internals.ts'

const PART = /nil-bench\.\w+\.(\d+)-of-\d+\.js$/
const shardOfPart = (file: string) => Number(PART.exec(file)?.[1]) || undefined

/**
 * The files of an axis's packaged suites. vitest shards by file, so each shard gets a generated file that runs
 * every nth case. Running the same file in every shard would not work: the merge would confuse their tests.
 */
export function packagedFiles(axis: Axis, vitest: Vitest, project: TestProject): string[] {
  const { shard } = vitest.config
  if (!shard) return [benchFile(axis)]
  const folder = join(project.config.root, '.cache', 'nil-bench').replaceAll('\\', '/')
  const parts = range(shard.count).map((i): [string, string] => [
    `${folder}/nil-bench.${axis}.${i + 1}-of-${shard.count}.js`,
    `globalThis[Symbol.for('nil-bench.shard')] = ${JSON.stringify({ index: i + 1, count: shard.count })}\nawait import(${JSON.stringify(benchFile(axis))})\n`,
  ])
  writeAtomically([...parts, [`${folder}/.gitignore`, '*\n']])
  pinFilesToShards(vitest, shardOfPart)
  return parts.map(([path]) => path)
}
