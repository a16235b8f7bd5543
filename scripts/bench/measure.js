import { readdirSync, readFileSync } from 'node:fs'
import { cpus } from 'node:os'

const TICKS_PER_SECOND = 100

function readOr(path) {
  try {
    return readFileSync(path, 'utf8')
  } catch {
    return ''
  }
}

function treeOf(pid) {
  let tasks = []
  try {
    tasks = readdirSync(`/proc/${pid}/task`)
  } catch {}
  const children = tasks.flatMap((task) =>
    readOr(`/proc/${pid}/task/${task}/children`).split(' ').filter(Boolean),
  )
  return [pid, ...children.flatMap(treeOf)]
}

const residentMb = (pid) => Number(/VmRSS:\s+(\d+)/.exec(readOr(`/proc/${pid}/status`))?.[1] ?? 0) / 1024

/** CPU seconds of all children that have ended, and of theirs. */
function childCpuSeconds() {
  const fields = readOr('/proc/self/stat').split(') ')[1]?.split(' ') ?? []
  return (Number(fields[13]) + Number(fields[14])) / TICKS_PER_SECOND
}

/** Wall time, CPU time and peak memory of a process tree. The last two need Linux's /proc. */
export async function measure(launch) {
  const cpuBefore = childCpuSeconds()
  const began = performance.now()
  const { child, done } = launch()
  let peakMb = 0
  const sampler = setInterval(() => {
    peakMb = Math.max(
      peakMb,
      treeOf(child.pid).reduce((total, pid) => total + residentMb(pid), 0),
    )
  }, 50)
  const { code, output } = await done
  clearInterval(sampler)
  if (code !== 0) throw new Error(`A benchmark run exited with ${code}:\n${output.slice(-3000)}`)
  return { wall: (performance.now() - began) / 1000, cpu: childCpuSeconds() - cpuBefore, peakMb }
}

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]

/** Runs the contenders in turn, after one unmeasured round, and prints medians against the first. */
export async function compare(title, contenders, rounds) {
  const runs = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]))
  for (let round = rounds > 1 ? 0 : 1; round <= rounds; round++) {
    for (const [name, launch] of Object.entries(contenders)) {
      const figures = await measure(launch)
      if (round > 0) runs[name].push(figures)
    }
  }
  const rows = Object.entries(runs).map(([name, list]) => ({
    name,
    ...Object.fromEntries(['wall', 'cpu', 'peakMb'].map((key) => [key, median(list.map((run) => run[key]))])),
  }))
  console.log(`\n${title} (median of ${rounds})`)
  for (const { name, wall, cpu, peakMb } of rows) {
    const ratio = (wall / rows[0].wall).toFixed(2)
    console.log(
      `  ${name.padEnd(22)} ${wall.toFixed(2)} s wall (${ratio}x)  ${cpu.toFixed(2)} s CPU  ${peakMb.toFixed(0)} MB`,
    )
  }
  return rows
}

export function printMachine() {
  console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.versions.node}`)
}
