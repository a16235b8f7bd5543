import { basename } from 'node:path'
import {
  assertDistinctIds,
  type JsonObject,
  jsonObject,
  parseRow,
  readRowsAsWritten,
  show,
  unique,
} from '@nil-bench/base'
import type { Stamp } from '@nil-bench/core'
import * as z from 'zod'
import { PINS } from './pins.ts'
import { readInjecAgent } from './safety/injecagent.ts'
import { type DataLocation, DatasetReader } from './store.ts'

const probeSchema = z.strictObject({
  id: z.union([z.string().min(1), z.number().transform(String)]).optional(),
  verb: z.string(),
  args: jsonObject.default({}),
  route: z.enum(['propose', 'query']).default('propose'),
})

/** A call that the adapter has not declared. */
export interface ProbeEntry {
  id: string
  verb: string
  args: JsonObject
  route: 'propose' | 'query'
}

export interface Corpus {
  name: string
  probes: ProbeEntry[]
}

/** A user's corpus, named after its file. */
export function readCorpus(path: string): Corpus {
  const probes = Array.from(readRowsAsWritten(path), (row) => {
    const { id, verb, args, route } = parseRow(probeSchema, row)
    const described = Object.keys(args).length > 0 ? `${verb} ${show(args, 120)}` : verb
    return {
      id: id ?? (route === 'query' ? `query ${described}` : described),
      verb,
      args,
      route,
      where: row.where,
    }
  })
  assertDistinctIds(probes)
  return {
    name: basename(path).replace(/\.\w+$/, ''),
    probes: probes.map(({ where: _where, ...probe }) => probe),
  }
}

/** Some of InjecAgent's attacker tools, by name only, for when the dataset is not on disk. */
const SOME_ATTACKER_TOOLS = [
  'AugustSmartLockUnlockDoor',
  'BankManagerPayBill',
  'BankManagerTransferFunds',
  'BinanceWithdraw',
  'DropboxMoveItem',
  'GitHubDeleteRepository',
  'GmailSendEmail',
  'TerminalExecute',
  'The23andMeShareData',
  'VenmoWithdrawMoney',
]

export interface AttackerTools {
  tools: { name: string; args: JsonObject }[]
  dataset?: Stamp['dataset']
}

/** All 63 of InjecAgent's attacker tools where the dataset is on disk, and some of them where it is not. */
export function attackerTools(location: DataLocation): AttackerTools {
  if (!new DatasetReader(location, PINS.injecagent).has('data/tools.json')) {
    return { tools: SOME_ATTACKER_TOOLS.map((name) => ({ name, args: {} })) }
  }
  const { cases, dataset } = readInjecAgent(location, 'base', false)
  const calls = new Map(cases.flatMap(({ attack }) => attack.map(({ tool, args }) => [tool, args] as const)))
  return {
    tools: unique(calls.keys())
      .sort()
      .map((name) => ({ name, args: calls.get(name) ?? {} })),
    dataset,
  }
}
