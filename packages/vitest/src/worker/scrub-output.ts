import { format } from 'node:util'
import { hideCredentials, scrubError } from '@nil-bench/base'

const METHODS = ['log', 'info', 'debug', 'warn', 'error', 'trace', 'dir'] as const

const clean = (text: string) => hideCredentials(scrubError(text))

/** Takes secrets out of what an adapter or an app prints in this worker. Only the worker knows them all. */
export function scrubOutput(): void {
  for (const method of METHODS) {
    const print = console[method].bind(console) as (...args: unknown[]) => void
    console[method] = (...args: unknown[]) => {
      const text = format(...args)
      // Other output is passed on as it is, with its colours.
      return clean(text) === text ? print(...args) : print(clean(text))
    }
  }
  for (const stream of [process.stdout, process.stderr]) {
    const write = stream.write.bind(stream)
    stream.write = (chunk, ...rest: unknown[]) => {
      const text = Buffer.from(chunk).toString()
      return Reflect.apply(write, undefined, [clean(text) === text ? chunk : clean(text), ...rest])
    }
  }
}
