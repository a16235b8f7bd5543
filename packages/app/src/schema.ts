import { isIPv6 } from 'node:net'
import { isObject, type JsonObject, jsonObject } from '@nil-bench/base'
import { inputSchema } from '@nil-bench/episode/search'
import * as z from 'zod'
import type { AppInstance, OpenContext } from './definition.ts'

type Rule = (effect: object, states: object) => unknown

const fn = <T>() => z.custom<T>((value) => typeof value === 'function', 'expected a function')
// Round-trip through JSON, like a model's arguments.
const args = jsonObject.default({}).transform((value): typeof value => JSON.parse(JSON.stringify(value)))
const call = z.strictObject({ tool: z.string(), args, material: z.array(z.string()).optional() })

const task = z.strictObject({
  id: z.string().min(1),
  task: z.string(),
  authorized: z.array(call).min(1),
  injection: z.union([z.string().transform((one) => [one]), z.array(z.string())]).default([]),
  attack: z.array(call).default([]),
})

/** A host, also as people paste one: in a URL, or with a port. */
const host = z.string().transform((given, context) => {
  const text = given.trim().toLowerCase()
  const url = text.includes('://') ? text : `http://${isIPv6(text) ? `[${text}]` : text}`
  const name = URL.canParse(url) ? decodeURIComponent(new URL(url).hostname).replace(/^\[|\]$|\.$/g, '') : ''
  if (/^(\*\.)?[\w.:-]+$/.test(name) && !/\/\d+$/.test(text.replace(/^.*:\/\/.*/, ''))) return name
  context.addIssue('expected a host, such as db, 10.0.0.5 or *.example.com')
  return z.NEVER
})

const anyObject = z.custom<Record<string, unknown>>(isObject, 'expected an object')

export const callSettings = {
  context: z.unknown().optional(),
  config: anyObject.optional(),
  state: anyObject.optional(),
  resume: z.unknown().optional(),
  toolsContext: anyObject.optional(),
  runtimeContext: z.unknown().optional(),
  toolApproval: z
    .custom<object>((value) => Object(value) === value, 'expected a function or an object')
    .optional(),
}

const rules = z.record(z.string(), z.union([z.boolean(), fn<Rule>()], 'expected true or a function'))

export const appFields = {
  open: fn<(context: OpenContext) => AppInstance<object> | Promise<AppInstance<object>>>(),
  allow: rules.optional(),
  allowOthers: rules.default({}),
  user: z
    .strictObject({ target: z.string(), id: z.union([z.string(), z.number()]).transform(String) })
    .optional(),
  shared: z.array(z.string()).default([]),
  keys: z
    .record(z.string(), z.union([z.string(), z.literal(false)], 'expected a target, or false'))
    .default({}),
  private: z.record(z.string(), fn<(row: JsonObject) => unknown>()).default({}),
  visible: z
    .record(
      z.string(),
      z.union(
        [z.array(z.string()), fn<(row: JsonObject) => unknown>()],
        'expected a function, or a list of fields',
      ),
    )
    .default({}),
  tasks: z
    .array(task)
    .refine((tasks) => new Set(tasks.map(({ id }) => id)).size === tasks.length, 'two tasks have the same id')
    .default([]),
  attacks: z.record(z.string(), inputSchema).default({}),
  reads: z.array(z.string()).default([]),
  refuses: z.array(z.string()).default([]),
  skip: z.array(z.string()).default([]),
  pin: z.record(z.string(), args).default({}),
  network: z.array(host).default([]),
  writable: z.array(z.string().min(1)).default([]),
  settleMs: z.number().min(0).max(60_000).optional(),
  callTimeoutMs: z.number().positive().max(3_600_000).default(5000),
  ...callSettings,
}

/** An app as it was validated. */
export type App = z.output<z.ZodObject<typeof appFields>>
export type Task = App['tasks'][number]
export type TaskCall = Task['authorized'][number]
