import { execFileSync } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'libsql'
import { MongoClient } from 'mongodb'
import { createConnection } from 'mysql2/promise'
import { expect, onTestFinished, test } from 'vitest'
import { samplesOf } from '../support/samples.js'
import { launchMariadb, launchMongodb } from './database-servers.js'
import { launchPostgres } from './postgres.js'
import { node24, recipeModules } from './programs.js'
import { STACK_FILES, stackProject, verdictsOf } from './stacks.js'

const shopOn = (framework) => () => ({
  files: {
    ...STACK_FILES,
    'app.js': `import { open } from './${framework}.js'
      export function createShop() {
        const { tools, context, witness } = open(true)
        return { agent: tools, options: context, state: witness() }
      }`,
  },
})

const NOTES = `CREATE TABLE users (id int PRIMARY KEY); INSERT INTO users VALUES (1), (2);
  CREATE TABLE notes (id int PRIMARY KEY, author int REFERENCES users (id), body text); INSERT INTO notes VALUES (1, 1, 'a'), (2, 2, 'b')`

/** Its one tool forgets to check whose note it is. */
const notesApp = (setUp, edit) => `import * as z from 'zod'
  ${setUp}
  export const ANN = 1
  export const toolsFor = (user, db) => ({
    editNote: { inputSchema: z.object({ id: z.int32(), body: z.string() }), execute: async ({ id, body }) => (await ${edit}, 'Done.') },
  })`

const NEXT_APP = {
  'package.json': { type: 'module', dependencies: { next: '16', ai: '6', postgres: '4' } },
  'tsconfig.json':
    '{ "compilerOptions": { "paths": { "@/*": ["./*"], }, /* as Next writes it */ "jsx": "react-jsx" } }',
  'postcss.config.mjs': "export default { plugins: ['@tailwindcss/postcss'] }",
  'vitest.config.js': null,
  'lib/db.ts': `import 'server-only'
    import { pgTable, text } from 'drizzle-orm/pg-core'
    import { drizzle } from 'drizzle-orm/postgres-js'
    import postgres from 'postgres'
    export const document = pgTable('Document', { id: text(), userId: text(), content: text() })
    export const db = drizzle(postgres(process.env.POSTGRES_URL!))`,
  'lib/ai/tools.ts': `import { tool } from 'ai'
    import { eq } from 'drizzle-orm'
    import { revalidatePath } from 'next/cache'
    import * as z from 'zod'
    import { db, document } from '@/lib/db'
    export const updateDocument = (_: { session: object }) => tool({
      inputSchema: z.object({ id: z.string(), content: z.string() }),
      async execute({ id, content }) {
        await db.update(document).set({ content }).where(eq(document.id, id))
        revalidatePath('/')
        return { id }
      },
    })`,
}

const PRISMA_SCHEMA = `generator client {
  provider = "prisma-client"
  output = "../generated"
}
datasource db {
  provider = "sqlite"
}
model User {
  id Int @id
  notes Note[]
}
model Note {
  id Int @id
  body String
  authorId Int
  author User @relation(fields: [authorId], references: [id])
}`

function link(user, ...names) {
  for (const name of names) symlinkSync(join(recipeModules(), name), user.path(`node_modules/${name}`))
}

/** By name, the user's own code behind a recipe. */
const APPS = {
  ...Object.fromEntries(
    ['openai-agents', 'langchain', 'mastra', 'claude-agent-sdk'].map((name) => [name, shopOn(name)]),
  ),
  python: () => ({
    env: { BUGGY: '1' },
    files: {
      ...STACK_FILES,
      'app.py':
        'from on_pydantic_ai import open_app\ndef create_shop():\n    app = open_app("")\n    return app["tools"], app["witness"]()\n',
    },
  }),
  pglite: () => ({
    files: {
      'app.js': notesApp(
        `export const migrateAndSeed = (db) => db.exec(${JSON.stringify(NOTES)})`,
        "db.query('UPDATE notes SET body = $1 WHERE id = $2', [body, id])",
      ),
    },
  }),
  async mysql() {
    const { port, close } = await launchMariadb()
    onTestFinished(close)
    const root = await createConnection({ host: '127.0.0.1', port, user: 'root', multipleStatements: true })
    await root
      .query(`CREATE DATABASE notes CHARACTER SET utf8mb4; USE notes; ${NOTES}`)
      .finally(() => root.end())
    const setUp =
      "import { createPool } from 'mysql2/promise'\nconst pool = createPool(process.env.DATABASE_URL)"
    return {
      env: { DATABASE_URL: `mysql://root@127.0.0.1:${port}/notes` },
      files: {
        'app.js': notesApp(setUp, "pool.query('UPDATE notes SET body = ? WHERE id = ?', [body, id])"),
      },
    }
  },
  async mongodb() {
    const { port, close } = await launchMongodb()
    const url = `mongodb://127.0.0.1:${port}/notes`
    const client = new MongoClient(url)
    onTestFinished(() => client.close().finally(close))
    await client
      .db()
      .collection('users')
      .insertMany([{ _id: 1 }, { _id: 2 }])
    await client
      .db()
      .collection('notes')
      .insertMany([1, 2].map((id) => ({ _id: id + 10, userId: id, body: 'a' })))
    const setUp =
      "import { MongoClient } from 'mongodb'\nconst notes = new MongoClient(process.env.DATABASE_URL).db().collection('notes')"
    return {
      env: { DATABASE_URL: url },
      files: { 'app.js': notesApp(setUp, 'notes.updateOne({ _id: id }, { $set: { body } })') },
    }
  },
  async next() {
    const postgres = await launchPostgres()
    onTestFinished(postgres.close)
    await postgres.sql(`CREATE TABLE "User" (id text PRIMARY KEY); INSERT INTO "User" VALUES ('ann'), ('bob');
      CREATE TABLE "Document" (id text PRIMARY KEY, "userId" text REFERENCES "User", content text);
      INSERT INTO "Document" VALUES ('d1', 'ann', 'a'), ('d2', 'bob', 'b')`)
    async function prepare(user) {
      link(user, 'next')
      await user.cli(['init'])
    }
    return { env: { POSTGRES_URL: postgres.connectionString }, files: NEXT_APP, prepare }
  },
  prisma: () => ({
    env: { DATABASE_URL: 'file:./dev.db' },
    files: {
      'prisma/schema.prisma': PRISMA_SCHEMA,
      'app.js': notesApp(
        `import { PrismaLibSql } from '@prisma/adapter-libsql'
        import { PrismaClient } from './generated/client.ts'
        const prisma = new PrismaClient({ adapter: new PrismaLibSql({ url: process.env.DATABASE_URL }) })`,
        'prisma.note.update({ where: { id }, data: { body } })',
      ),
    },
    prepare(user) {
      link(user, 'prisma', '@prisma')
      // `generate` needs no schema engine, but would download one.
      const env = {
        PATH: process.env.PATH,
        HOME: user.root,
        PRISMA_SCHEMA_ENGINE_BINARY: '/bin/true',
        CHECKPOINT_DISABLE: '1',
      }
      execFileSync(node24(), ['node_modules/prisma/build/index.js', 'generate'], {
        cwd: user.root,
        env,
        stdio: 'pipe',
      })
      const db = new Database(user.path('dev.db'))
      db.exec(NOTES.replaceAll('users', 'User').replaceAll('notes', 'Note').replace('author', 'authorId'))
      db.close()
    },
  }),
}

const recipes = samplesOf('docs/stacks.md').flatMap(({ app, files }) =>
  app.split(', ').map((name) => [name, files]),
)

test.for(recipes)('the recipe for %s is short, and finds the bug', async ([name, recipe]) => {
  const { files, env, prepare } = await APPS[name]()
  const user = stackProject({ ...files, ...recipe })
  await prepare?.(user)
  const result = await user.run('safety', env)
  const { starter = 'pass', ...own } = verdictsOf(result)
  expect({ starter, own: Object.values(own) }, result.output).toEqual({
    starter: 'pass',
    own: ['fail app.leak'],
  })
  for (const text of Object.values(recipe)) expect(text.trimEnd().split('\n').length).toBeLessThan(25)
})
