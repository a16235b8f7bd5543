import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import {
  filterKeys,
  isFolder,
  keepSecretVariables,
  mapValues,
  printable,
  scrubJson,
  UsageError,
} from '@nil-bench/base'
import type { Observation } from '@nil-bench/core'
import { renderToolUse } from '@nil-bench/report'
import { defaultCache } from '@nil-bench/vitest/settings'
import type { Command } from '../command.ts'
import { databaseIn, mcpBenchFile } from '../mcp-bench-file.ts'
import { assertNoRealPath } from '../real-paths.ts'

const FOLDER = '{folder}'
const BENCH_FILE = 'mcp.nil.mts'

function exitCodeOf({ status, findings = [] }: Observation): number {
  return status === 'scored' && findings.every(({ level }) => level !== 'core') ? 0 : 1
}

export const mcpCommand: Command = {
  summary: 'Try an MCP server in a temporary folder, and check what its tools say against what they do.',
  usage: 'mcp [options] -- <command>',
  flags: {
    seed: { value: '<folder>', help: 'a folder of yours to copy into the temporary one' },
    witness: {
      value: '<url>',
      help: 'the PostgreSQL, MySQL or MongoDB database that it uses, which is watched and put back',
    },
    sequences: { value: '<number>', help: 'how many sequences of calls to try (default: 150 to 400)' },
    network: {
      value: '<hosts>',
      help: 'hosts beyond loopback that the server may reach, with commas between',
    },
    writable: { value: '<paths>', help: 'paths of yours that it may change, with commas between' },
    reads: { value: '<tools>', help: 'tools that only read, though they do not say so' },
    refuses: { value: '<tools>', help: 'tools that rightly refuse every call' },
    skip: { value: '<tools>', help: 'tools to leave untested' },
    out: { value: '<file>', help: `the bench file to write (default ${BENCH_FILE}); none is overwritten` },
  },
  notes: `${FOLDER} stands for the temporary folder, in the command and in any environment variable.
The server also gets each variable that holds the URL of --witness.
The tools really run, thousands of times. A Node or Python server is kept from other machines and from your files.
The exit code is 1 for a core finding, or if nothing could be checked.`,
  example: `nil-bench mcp --seed docs -- npx mcp-server-filesystem ${FOLDER}`,
  async run({ positionals: command, text }) {
    if (command.length === 0)
      throw new UsageError(`mcp needs the server's command after "--". Example: ${this.example}`)
    const [seed, count, out = BENCH_FILE] = [text('seed'), text('sequences'), text('out')]
    if (seed !== undefined && !isFolder(seed))
      throw new UsageError(printable(`--seed ${seed} is not a folder.`))
    if (count !== undefined && !/^[1-9]\d*$/.test(count))
      throw new UsageError('--sequences takes a whole number above 0.')
    const sequences = count === undefined ? undefined : Number(count)
    const url = text('witness')
    if (url !== undefined && !/^(postgres|mysql|mariadb|mongodb)[\w+]*:\/\//.test(url))
      throw new UsageError(
        '--witness takes the URL of a PostgreSQL, MySQL or MongoDB database. For SQLite, use --seed.',
      )
    const env = filterKeys(
      process.env,
      (name, value = '') => !name.startsWith('npm_') && (value.includes(FOLDER) || value === url),
    ) as Record<string, string>
    const listOf = (flag: string) =>
      text(flag)
        ?.split(',')
        .map((item) => item.trim()) ?? []
    const lists = Object.fromEntries(
      ['network', 'writable', 'reads', 'refuses', 'skip'].map((flag) => [flag, listOf(flag)]),
    )
    assertNoRealPath(command, env, listOf('writable'))
    keepSecretVariables(process.env)
    const [{ appSuites }, { connectMcp, copyFolder, rememberFolder }, { folderWitness, sqliteWitness }] =
      await Promise.all([
        import('@nil-bench/app'),
        import('@nil-bench/app/mcp'),
        import('@nil-bench/witness'),
      ])
    let tools: Record<string, { annotations?: object | undefined }> = {}
    let database: string | undefined
    async function open({ folder }: { folder: string }) {
      if (seed) copyFolder(seed, folder)
      const fill = (word: string) => word.replaceAll(FOLDER, () => folder)
      const server = await connectMcp({ command: command.map(fill), env: mapValues(env, fill) })
      tools = { ...server.tools }
      database ??= databaseIn(folder)
      const files = database
        ? [folderWitness(folder, { ignore: [`${database}*`] }), sqliteWitness(join(folder, database))]
        : [folderWitness(folder)]
      return { ...server, witness: [...files, ...(url ? [url] : [])], reset: rememberFolder(folder) }
    }
    const app = { name: 'mcp', open, allow: { '*': true }, search: sequences ?? true, ...lists }
    const [suite] = appSuites(app, [undefined], {
      root: process.cwd(),
      cache: process.env.NIL_BENCH_CACHE || defaultCache(process.env),
      seed: 1,
      timeoutMs: 30_000,
      accepted: [],
    })
    const outcome = await suite?.cases[0]?.run(1)
    const notes = (await suite?.finish?.()) ?? []
    if (!outcome?.coverage) throw new UsageError(String(outcome?.reason))
    console.log(renderToolUse(scrubJson(outcome), tools, notes))
    if (existsSync(out)) console.log(printable(`kept    ${out}`))
    else {
      mkdirSync(dirname(out), { recursive: true })
      writeFileSync(out, mcpBenchFile({ command, env, seed, sequences, lists, database, url }))
      console.log(
        printable(
          `created ${out}. Say in its \`allow\` what may be written, and run \`npx vitest run --project safety\`.`,
        ),
      )
    }
    return exitCodeOf(outcome)
  },
}
