import { config, createProject } from '../../tests/support/project.js'
import { printed } from '../../tests/support/served.js'
import { adapterScript } from '../../tests/support/watched-adapter.js'
import { median, printMachine } from './measure.js'

const options = "{ adapter: { command: [process.execPath, 'adapter.mjs'] }, witness: 'crm.db' }"
const user = createProject({
  'adapter.mjs': adapterScript({ leaks: false }),
  'vitest.config.js': config(options),
})
const watcher = user.startVitest(['--watch', '--project', 'edge'])
try {
  await printed(watcher, /Waiting for file changes/)
  const seconds = []
  for (let save = 1; save <= 5; save++) {
    const [mark, began] = [watcher.seen.output.length, performance.now()]
    user.write('adapter.mjs', `${adapterScript({ leaks: false })}// save ${save}\n`)
    await printed(watcher, /nil-bench: \d+ of/, mark)
    seconds.push((performance.now() - began) / 1000)
    await printed(watcher, /Waiting for file changes/, mark)
  }
  printMachine()
  const probes = user.report().results.reduce((total, { cases }) => total + cases.planned, 0)
  console.log(
    `save to verdict, edge, ${probes} tests on a command adapter: ${median(seconds).toFixed(2)} s (median of 5)`,
  )
} finally {
  watcher.child.kill()
  await watcher.done
  user.remove()
}
