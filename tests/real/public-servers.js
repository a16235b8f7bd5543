import { join } from 'node:path'
import { installed, run, TOOLS } from '../support/tools.js'
import { npm } from './installed.js'
import { python } from './services.js'

function fromNpm(name, version) {
  const folder = join(TOOLS, 'mcp-npm')
  return installed(`mcp-npm/node_modules/.bin/mcp-server-${name}`, () =>
    npm(['install', '--prefix', folder, `@modelcontextprotocol/server-${name}@${version}`], TOOLS),
  )
}

/** Each has an environment of its own, as they need different versions of `mcp`. */
function fromPypi(name, version, ...more) {
  const folder = join(TOOLS, `mcp-${name}`)
  return installed(`mcp-${name}/bin/mcp-server-${name}`, () => {
    run(python(), ['-m', 'venv', folder])
    run(join(folder, 'bin/pip'), ['install', '-q', `mcp-server-${name}==${version}`, ...more])
  })
}

/** Each gives the path of a server's program, and installs it first if need be. */
export const PUBLIC_SERVERS = {
  filesystem: () => fromNpm('filesystem', '2026.8.31'),
  memory: () => fromNpm('memory', '2026.8.31'),
  git: () => fromPypi('git', '2026.10.19'),
  sqlite: () => fromPypi('sqlite', '2025.4.25', 'mcp<2'),
}
