import { spawn, spawnSync } from 'node:child_process'

// Runs as a process of its own between a worker and an adapter command. Its stdin closes however the
// worker ends, even by kill -9, and it then takes the adapter and all its children down.

const command: string | string[] = JSON.parse(process.argv[2] ?? '""')
const isWindows = process.platform === 'win32'
const [file = '', ...args] = [command].flat()
const child = spawn(file, args, {
  shell: typeof command === 'string',
  stdio: ['ignore', 'inherit', 'inherit'],
  detached: !isWindows,
})

function end(code: number): void {
  try {
    if (child.pid && isWindows) spawnSync('taskkill', ['/pid', String(child.pid), '/t', '/f'])
    else if (child.pid) process.kill(-child.pid, 'SIGKILL')
  } catch {
    // It has gone already.
  }
  if (child.exitCode === null && child.signalCode === null && child.pid)
    child.once('exit', () => process.exit(code))
  else process.exit(code)
}

child.on('error', (error) => {
  console.error(error.message)
  process.exit(127)
})
child.on('exit', (code) => end(code ?? 1))
process.stdin.on('close', () => end(0)).resume()
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => end(0))
