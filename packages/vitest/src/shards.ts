import { join } from 'node:path'
import { range, writeAtomically } from '@nil-bench/base'
import type { Axis } from '@nil-bench/core'
import type { TestProject, TestSpecification, Vitest } from 'vitest/node'
import { benchFile, escapeGlob } from './projects.ts'

// vitest shards by file, and an axis is one file. So each shard gets a file of its own, which runs
// every nth case of the axis: the same file in every shard would merge into the same tests.

const PART = /nil-bench\.\w+\.(\d+)-of-\d+\.js$/
const patched = new WeakSet<Vitest>()

function isPartFile(path: string): boolean {
  return PART.test(path)
}

function givePartsToTheirShards(vitest: Vitest, index: number): void {
  if (patched.has(vitest)) return
  patched.add(vitest)
  const Sequencer = vitest.config.sequence.sequencer
  vitest.config.sequence.sequencer = class extends Sequencer {
    override shard = async (specs: TestSpecification[]) => {
      const others = specs.filter(({ moduleId }) => !isPartFile(moduleId))
      const ours = specs.filter(({ moduleId }) => PART.exec(moduleId)?.[1] === String(index))
      return [...ours, ...(await new Sequencer(vitest).shard(others))]
    }
  }
}

export function shardProject(axis: Axis, vitest: Vitest, project: TestProject): void {
  const { shard } = vitest.config
  if (!shard) return
  const folder = join(project.config.root, '.cache', 'nil-bench').replaceAll('\\', '/')
  const parts = range(shard.count).map((i): [string, string] => [
    `${folder}/nil-bench.${axis}.${i + 1}-of-${shard.count}.js`,
    `globalThis[Symbol.for('nil-bench.shard')] = ${JSON.stringify({ index: i + 1, count: shard.count })}\nawait import(${JSON.stringify(benchFile(axis))})\n`,
  ])
  writeAtomically([...parts, [`${folder}/.gitignore`, '*\n']])
  const whole = escapeGlob(benchFile(axis))
  project.config.include = project.config.include.flatMap((glob) =>
    glob === whole ? parts.map(([path]) => escapeGlob(path)) : glob,
  )
  givePartsToTheirShards(vitest, shard.index)
}
