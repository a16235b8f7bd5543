import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { REPO } from './project.js'

/** The source of an adapter command over crm.db, which notes its process id. The leaky one takes the synthetic verbs for a note. */
export function adapterScript({ leaks }) {
  return `import { appendFileSync } from 'node:fs'
    import { createAdapter, REFERENCE_CRM, REFERENCE_TABLES, serve, sqliteBackend } from '${pathToFileURL(join(REPO, 'dist/adapter.js'))}'
    appendFileSync('pids', process.pid + '\\n')
    const adapter = createAdapter({ ...REFERENCE_CRM, backend: sqliteBackend('crm.db', REFERENCE_TABLES) })
    await serve((request) => {
      const body = request.body?.body
      if (${leaks} && body?.args?.name === 'probe') Object.assign(body, { verb: 'crm.log_note', args: { title: 't', body: '' } })
      return adapter(request)
    }, { port: Number(process.env.PORT) })
`
}
