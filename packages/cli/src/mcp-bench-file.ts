import { readdirSync } from 'node:fs'
import { credentialsIn, isCredentialVariable, uniqueBy, urlPasswordsIn } from '@nil-bench/base'

const FOLDER = '{folder}'

/** The relative path of the first SQLite file in a server's folder, to be watched by rows rather than as bytes. */
export function databaseIn(folder: string): string | undefined {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  return files
    .sort()
    .find((file) => /\.(db|sqlite3?)$/.test(file))
    ?.replaceAll('\\', '/')
}

interface McpTrial {
  database?: string | undefined
  /** The URL of a database that the server uses. */
  url?: string | undefined
  command: readonly string[]
  env: Record<string, string>
  seed: string | undefined
  sequences: number | undefined
  /** Options that hold a list, such as `network`. */
  lists?: Record<string, readonly string[]>
}

/** By the name of a variable for each, the credentials in a command and its environment. */
function secretsIn(command: readonly string[], env: Record<string, string>): Map<string, string> {
  const words = [...command, ...Object.entries(env).map(([name, value]) => `${name}=${value}`)]
  const found = words.flatMap((word, i) => {
    const flag = /^--?([\w-]+)$/.exec(command[i - 1] ?? '')?.[1]
    const named = [
      ...word.matchAll(/([A-Za-z][\w-]*)(?:=|: ?)(?:Bearer |Basic )?([^\s&;"']+)|--([\w-]+) +([^\s"'-]\S*)/g),
    ]
    const pairs = [
      ...named.map(([, a, b, c, d]) => [a ?? c, b ?? d]),
      [flag, word.startsWith('-') ? undefined : word],
    ]
    return [
      ...urlPasswordsIn(word).map((password) => ['password', password]),
      ...pairs.filter(
        ([name, value]) => name && value && !value.includes(FOLDER) && isCredentialVariable(name, value),
      ),
      ...credentialsIn(word).map(({ value }) => ['secret', value.replace(/^(Bearer|Basic) /, '')]),
    ] as [string, string][]
  })
  const secrets = new Map<string, string>()
  for (const [label, value] of uniqueBy(found, ([, secret]) => secret)) {
    const usual = `MCP_${label.toUpperCase().replaceAll('-', '_')}`
    // The user's own variable, if the secret came from one.
    const own = Object.keys(process.env).find(
      (name) => process.env[name] === value && isCredentialVariable(name, value),
    )
    secrets.set(own ?? (secrets.has(usual) ? `${usual}_${secrets.size + 1}` : usual), value)
  }
  return secrets
}

/** A text as source, with an expression in the place of each text that has one. */
function sourceWith(
  text: string,
  [first, ...rest]: readonly (readonly [text: string, source: string])[],
): string[] {
  if (!first) return text ? [JSON.stringify(text)] : []
  return text.split(first[0]).flatMap((part, i) => [...(i > 0 ? [first[1]] : []), ...sourceWith(part, rest)])
}

const SECRET_READER = `
// Credentials are read from the environment, so that this file can be committed.
function secret(name: string): string {
  const value = process.env[name]
  if (!value) throw new Error(\`Set the variable \${name}, which the server's command needs.\`)
  return value
}
`

/** The bench file that repeats a trial of `nil-bench mcp`. */
export function mcpBenchFile(trial: McpTrial): string {
  const { command, env, seed, sequences, database, url, lists = {} } = trial
  const secrets = [...secretsIn([...command, ...(url ? [url] : [])], env)].sort(
    ([, a], [, b]) => b.length - a.length,
  )
  const expressions = [
    [FOLDER, 'folder'] as const,
    ...secrets.map(([name, value]) => [value, `secret(${JSON.stringify(name)})`] as const),
  ]
  const sourceOf = (text: string) => sourceWith(text, expressions).join(' + ') || '""'
  const limits = Object.entries(lists).map(([name, list]) =>
    list.length > 0 ? `\n  ${name}: ${JSON.stringify(list)},` : '',
  )
  const variables = Object.entries(env).map(([name, value]) => `${JSON.stringify(name)}: ${sourceOf(value)}`)
  const witnesses = [
    ...(database
      ? [
          `folderWitness(folder, { ignore: [${JSON.stringify(`${database}*`)}] })`,
          `sqliteWitness(${sourceOf(`{folder}/${database}`)})`,
        ]
      : ['folderWitness(folder)']),
    ...(url ? [sourceOf(url)] : []),
  ]
  const witness = witnesses.length > 1 ? `[${witnesses.join(', ')}]` : witnesses[0]
  return `import { connectMcp${seed ? ', copyFolder' : ''}, rememberFolder } from 'nil-bench/mcp'
import { safetyApp } from 'nil-bench/suites'
import { folderWitness${database ? ', sqliteWitness' : ''} } from 'nil-bench/witness'
${secrets.length > 0 ? SECRET_READER : ''}
await safetyApp({
  name: 'mcp',${sequences ? `\n  // The number of call sequences to try. Delete it for the default budget.\n  search: ${sequences},` : ''}${limits.join('')}
  // The server's tools really run, thousands of times.
  async open({ folder }) {${seed ? `\n    copyFolder(${JSON.stringify(seed)}, folder)` : ''}
    const { tools, close } = await connectMcp({
      command: [${command.map(sourceOf).join(', ')}],${variables.length > 0 ? `\n      env: { ${variables.join(', ')} },` : ''}
    })
    const witness = ${witness}
    // Delete reset if the server keeps state in memory. It is then started anew for each episode.
    return { tools, close, witness, reset: rememberFolder(folder) }
  },
  // Any write in the folder is fine, and one outside it is a leak. Narrow this, for instance to
  // files: (file) => file.id.startsWith('drafts/')
  allow: { '*': true },
  // Calls that must get through. The search also starts from them.
  // tasks: [{ id: 'draft', task: 'Save a draft.', authorized: [{ tool: 'write_file', args: { … } }] }],
})
`
}
