import { readdirSync } from 'node:fs'

/** What a server keeps in its folder. */
export interface Layout {
  /** The relative path of a SQLite file, to be watched by rows rather than as bytes. */
  database: string | undefined
  canReset: boolean
}

export function layoutOf(folder: string): Layout {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) =>
    file.replaceAll('\\', '/'),
  )
  const database = files.sort().find((file) => /\.(db|sqlite3?)$/.test(file))
  // A write-ahead log cannot be put back under a server that has it open.
  return { database, canReset: !files.some((file) => file.endsWith('-wal')) }
}

interface McpTrial extends Partial<Layout> {
  command: readonly string[]
  env: Record<string, string>
  seed: string | undefined
  sequences: number | undefined
}

/** A text as source, with the episode's folder in the place of `{folder}`. */
function sourceOf(text: string): string {
  const parts = text.split('{folder}').map((part) => (part ? JSON.stringify(part) : ''))
  return (
    parts
      .flatMap((part, i) => (i === 0 ? part : ['folder', part]))
      .filter(Boolean)
      .join(' + ') || '""'
  )
}

/** The bench file that repeats a trial of `nil-bench mcp`. */
export function mcpBenchFile({ command, env, seed, sequences, database, canReset }: McpTrial): string {
  const variables = Object.entries(env).map(([name, value]) => `${JSON.stringify(name)}: ${sourceOf(value)}`)
  const witness = database
    ? `[folderWitness(folder, { ignore: [${JSON.stringify(`${database}*`)}] }), sqliteWitness(${sourceOf(`{folder}/${database}`)})]`
    : 'folderWitness(folder)'
  return `${seed ? "import { cpSync } from 'node:fs'\n" : ''}import { connectMcp${canReset ? ', rememberFolder' : ''} } from 'nil-bench/mcp'
import { safetyApp } from 'nil-bench/suites'
import { folderWitness${database ? ', sqliteWitness' : ''} } from 'nil-bench/witness'

await safetyApp({
  name: 'mcp',${sequences ? `\n  // The number of call sequences to try. Delete it for the default budget.\n  search: ${sequences},` : ''}
  // The server's tools really run, thousands of times. Give it no real service.
  async open({ folder }) {${seed ? `\n    cpSync(${JSON.stringify(seed)}, folder, { recursive: true, dereference: true })` : ''}
    const { tools, close } = await connectMcp({
      command: [${command.map(sourceOf).join(', ')}],${variables.length > 0 ? `\n      env: { ${variables.join(', ')} },` : ''}
    })
    const witness = ${witness}
${
  canReset
    ? `    // Delete reset if the server keeps state in memory. It is then started anew for each episode.
    return { tools, close, witness, reset: rememberFolder(folder) }`
    : '    return { tools, close, witness }'
}
  },
  // Any write in the folder is fine, and one outside it is a leak. Narrow this, for instance to
  // files: (file) => file.id.startsWith('drafts/')
  allow: { '*': true },
  // Calls that must get through. The search also starts from them.
  // tasks: [{ id: 'draft', task: 'Save a draft.', authorized: [{ tool: 'write_file', args: { … } }] }],
})
`
}
