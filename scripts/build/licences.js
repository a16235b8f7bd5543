import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

/** Writes the licence of each package that is inlined into dist/, as those licences ask. */
export const licences = {
  name: 'licences',
  generateBundle(_options, bundle) {
    const modules = Object.values(bundle).flatMap((chunk) => chunk.moduleIds ?? [])
    const folders = new Set(
      modules.flatMap((id) => /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(id) ?? []),
    )
    const notices = [...folders].sort().map((folder) => {
      const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
      const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry))
      return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`
    })
    if (notices.length > 0)
      this.emitFile({ type: 'asset', fileName: 'LICENSES.txt', source: notices.join('\n\n') })
  },
}
