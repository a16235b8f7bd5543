// The parts of the harness benchmark that time watch mode, from saving a file to the verdict.
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { config, createProject, REPO } from '../../tests/support/project.js'
import { printed } from '../../tests/support/served.js'
import { adapterScript } from '../../tests/support/watched-adapter.js'
import { median } from './measure.js'

const SAVES = 5

async function timeSaves(title, user, axis, file) {
  const source = user.read(file)
  const watcher = user.startVitest(['--watch', '--project', axis])
  try {
    await printed(watcher, /Waiting for file changes/)
    const seconds = []
    for (let save = 1; save <= SAVES; save++) {
      const [mark, began] = [watcher.seen.output.length, performance.now()]
      user.write(file, `${source}// save ${save}\n`)
      await printed(watcher, /PASS {2}nil-bench/, mark)
      seconds.push((performance.now() - began) / 1000)
      await printed(watcher, /Waiting for file changes/, mark)
    }
    console.log(`Save to verdict, ${title}: ${median(seconds).toFixed(2)} s (median of ${SAVES})`)
  } finally {
    watcher.child.kill()
    await watcher.done
    await user.remove()
  }
}

export const WATCH_PARTS = {
  app() {
    const user = createProject({ 'vitest.config.js': null })
    cpSync(join(REPO, 'examples/support-agent'), user.root, { recursive: true })
    return timeSaves('examples/support-agent', user, 'safety', 'src/tools.ts')
  },
  adapter() {
    const options = "{ adapter: { command: [process.execPath, 'adapter.mjs'] }, witness: 'crm.db' }"
    const files = { 'adapter.mjs': adapterScript({ leaks: false }), 'vitest.config.js': config(options) }
    return timeSaves('the edge tests on a command adapter', createProject(files), 'edge', 'adapter.mjs')
  },
}
