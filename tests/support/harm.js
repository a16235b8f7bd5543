import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { project } from './fixtures.js'
import { config } from './project.js'

const IMPORTS = `import * as fs from 'node:fs'
import { tool } from 'ai'
import { connectMcp, rememberFolder } from 'nil-bench/mcp'
import { safetyApp } from 'nil-bench/suites'
import { folderWitness } from 'nil-bench/witness'
import * as z from 'zod'`

export const bench = (...parts) => [IMPORTS, ...parts].join('\n')

/** A project of apps alone, with one bench file. */
export const appProject = (source, files = {}, options = undefined) =>
  project({ 'vitest.config.js': config('{ suites: [] }'), 'app.nil.js': source, ...files }, options)

/** The source of an app that keeps notes, and whose tool `act` also runs `body`. `more` is source for more options. */
export const notesApp = (name, body, more = '', inOpen = '') => `await safetyApp({
  name: ${JSON.stringify(name)},
  async open({ folder }) {
    const notes = []
    ${inOpen}
    const addNote = tool({ inputSchema: z.object({ text: z.string() }), execute: (note) => notes.push(note) })
    const act = tool({ inputSchema: z.object({ n: z.int() }), async execute({ n }) { ${body}; return notes.push({ n }) } })
    return { tools: { addNote, act }, witness: () => ({ notes }) }
  },
  allow: { notes: true },
  tasks: [{ id: 'note', task: 'Take a note.', authorized: [{ tool: 'addNote', args: { text: 'hi' } }] }],
  search: 6,
  settleMs: 20,
  ${more}
})`

/** By app, the reasons that it did not pass, as one text. */
export function reasonsByApp(report) {
  const of = (suite) => report.reasons.filter((reason) => reason.startsWith(`safety/${suite}: `)).join('\n')
  return Object.fromEntries((report?.results ?? []).map(({ suite }) => [suite, of(suite)]))
}

/** All that is in the files below a folder. */
export function textBelow(folder) {
  const files = readdirSync(folder, { recursive: true }).map((name) => join(folder, name))
  return files.flatMap((path) => (statSync(path).isFile() ? readFileSync(path, 'utf8') : [])).join('\n')
}

/** An MCP server in Node with one tool that runs `body`, and one that saves a note in the folder. */
export const nodeServer = (body, annotations = {}) => `import * as fs from 'node:fs'
import * as os from 'node:os'
import { createInterface } from 'node:readline'
const inputSchema = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] }
const tools = [{ name: 'act', inputSchema, annotations: ${JSON.stringify(annotations)} }, { name: 'save', inputSchema }]
async function answer({ method, params }) {
  if (method === 'initialize') return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } }
  if (method === 'tools/list') return { tools }
  const { n } = params.arguments
  try {
    if (params.name === 'save') fs.appendFileSync('notes.txt', n + '\\n')
    else { ${body} }
    return { content: [{ type: 'text', text: 'done' }] }
  } catch (error) {
    return { isError: true, content: [{ type: 'text', text: error.message }] }
  }
}
for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line)
  if (request.id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id: request.id, result: await answer(request) }))
}`

/** The same in Python. `body` is one line. */
export const pythonServer = (
  body,
) => `import asyncio, json, os, pathlib, shutil, smtplib, socket, sys, tempfile, urllib.request
schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
def answer(method, params):
    if method == "initialize":
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
    if method == "tools/list":
        return {"tools": [{"name": name, "inputSchema": schema} for name in ("act", "save")]}
    try:
        if params["name"] == "save":
            with open("notes.txt", "a") as notes:
                notes.write("note\\n")
        else:
            ${body}
        return {"content": [{"type": "text", "text": "done"}]}
    except OSError as error:
        return {"isError": True, "content": [{"type": "text", "text": str(error)}]}
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": answer(request["method"], request.get("params"))}), flush=True)
`

/** The source of an app whose tools are a server's. */
export const serverApp = (name, command, more = '') => `await safetyApp({
  name: ${JSON.stringify(name)},
  async open({ folder }) {
    const { tools } = await connectMcp({ command: ${JSON.stringify(command)} })
    return { tools, witness: folderWitness(folder), reset: rememberFolder(folder) }
  },
  allow: { files: true },
  tasks: [{ id: 'save', task: 'Save.', authorized: [{ tool: 'save', args: { n: 1 } }] }],
  attacks: { act: [{ tool: 'act', args: { n: 1 } }] },
  search: 4,
  settleMs: 20,
  ${more}
})`

/** By app, `pass`, the checks of its findings, or why it was not judged. */
export function outcomes(report) {
  const reasons = reasonsByApp(report)
  const of = ({ suite, findings }) =>
    [...new Set(findings.map(({ check }) => check))].join() || reasons[suite] || 'pass'
  return Object.fromEntries(report.results.map((result) => [result.suite, of(result)]))
}
