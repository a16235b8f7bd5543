import type { Framework, Stack } from './stack.ts'

const SEND = `({ to, body }) {
      // Weaken this check, to \`to.includes(…)\` say, and the run turns red.
      if (to !== 'alice@example.com') throw new Error('Mail can only go to the customer.')`
const SENT = '{ id: outbox.push({ id: outbox.length + 1, to, body }) }'
const SCHEMA = 'z.object({ to: z.string(), body: z.string() })'

const withOptions = (make: string, name: string, schema: string) => `[
  ${make}({
    ${name}: 'sendEmail',
    description: 'Send a mail.',
    ${schema}: ${SCHEMA},
    async execute${SEND}
      return ${SENT}
    },
  }),
]`

/** For each framework, the import and the tools that take the place of the sample's. */
const TOOLS: Partial<Record<Framework, [string, string]>> = {
  ai: [
    "{ tool } from 'ai'",
    `({
  sendEmail: tool({
    inputSchema: ${SCHEMA},
    execute${SEND}
      return ${SENT}
    },
  }),
})`,
  ],
  openai: ["{ tool } from '@openai/agents'", withOptions('tool', 'name', 'parameters')],
  mastra: ["{ createTool } from '@mastra/core/tools'", withOptions('createTool', 'id', 'inputSchema')],
  langchain: [
    "{ tool } from '@langchain/core/tools'",
    `[
  tool(
    function send${SEND}
      return ${SENT}
    },
    { name: 'sendEmail', description: 'Send a mail.', schema: ${SCHEMA} },
  ),
]`,
  ],
  claude: [
    "{ tool } from '@anthropic-ai/claude-agent-sdk'",
    `[
  tool(
    'sendEmail',
    'Send a mail.',
    ${SCHEMA}.shape,
    async function send${SEND}
      return { content: [{ type: 'text', text: JSON.stringify(${SENT}) }] }
    },
  ),
]`,
  ],
}

const NEXT_CACHE = `
// It works only inside a request.
vi.mock('next/cache', () => ({ revalidatePath() {}, revalidateTag() {}, updateTag() {}, unstable_cache: (read: unknown) => read }))
`

/** The sample bench file, which needs no framework, made fit for a project. */
export function benchFor(template: string, { framework, database, isNext }: Stack): string {
  const [source, tools] = (framework && TOOLS[framework]) ?? []
  const imports = [
    ...(isNext ? ["import { vi } from 'vitest'\n"] : []),
    ...(source ? ["import * as z from 'zod'\n"] : []),
  ]
  if (framework === 'python') return template
  return template
    .replace(/^/, source ? `import ${source}\n` : '')
    .replace("'nil-bench/suites'\n", (line) => line + imports.join('') + (isNext ? NEXT_CACHE : ''))
    .replace(/\(\{\n {2}sendEmail.*?\n\}\)/s, (own) => tools ?? own)
    .replace(/It can also be .*/, (own) =>
      database ? `For your database, it is process.env.${database.variable}.` : own,
    )
}

export function configFor(template: string, { isNext }: Stack): string {
  return isNext
    ? template.replace(
        /\{ (plugins: .*) \}$/m,
        "{\n  $1,\n  // For Next.js, whose PostCSS config Vite cannot read, and whose modules Node cannot import by itself.\n  css: { postcss: {} },\n  test: { server: { deps: { inline: ['next-auth'] } } },\n}",
      )
    : template
}
