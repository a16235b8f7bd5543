import { readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { test } from 'vitest'

const folder = (name) => process.env[name] && resolve(process.env[name])

export const DATA = folder('NIL_BENCH_DATA')
export const ORACLES = folder('NIL_BENCH_ORACLES')
export const dataLocation = { data: DATA, cache: '', offline: true }

/** A test that reads the pinned datasets or the upstream programs' answers, and says so when it cannot. */
export function sharedTest(name, body) {
  test(name, (context) => {
    context.skip(!DATA || !ORACLES, 'set NIL_BENCH_DATA and NIL_BENCH_ORACLES to run it')
    return body(context)
  })
}

export function oracleLines(path) {
  return readFileSync(join(ORACLES, path), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
}
