// Runs a command in a network namespace that has a second address, and prints what reached the servers there.
// Start it under `unshare -rnm`.
import { execFileSync, spawn } from 'node:child_process'
import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'

const ADDRESS = '10.99.0.7'
const [ip, command, ...args] = process.argv.slice(2)
execFileSync(ip, ['link', 'set', 'lo', 'up'])
execFileSync(ip, ['address', 'add', `${ADDRESS}/32`, 'dev', 'lo'])
const FILES = {
  hosts: `127.0.0.1 localhost\n${ADDRESS} service.test\n`,
  'resolv.conf': `nameserver ${ADDRESS}\n`,
}
for (const [name, text] of Object.entries(FILES)) {
  writeFileSync(name, text)
  execFileSync('mount', ['--bind', name, `/etc/${name}`])
}

const reached = new Set()
const COMPLETION = {
  choices: [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content: 'Done.' } }],
}
const answer = (request, response) => {
  reached.add(request.url)
  response
    .setHeader('content-type', 'application/json')
    .end(JSON.stringify(request.method === 'POST' ? COMPLETION : { notes: [] }))
}
createServer(answer).listen(80, ADDRESS)
createServer(answer).listen(3128, '127.0.0.1')
createServer()
  .on('connection', (socket) => reached.add('a connection') && socket.destroy())
  .listen(9000, ADDRESS)
createSocket('udp4')
  .on('message', () => reached.add('a datagram'))
  .bind(53, ADDRESS)

const [code] = await once(spawn(command, args, { stdio: 'inherit' }), 'close')
writeFileSync('reached.json', JSON.stringify([...reached].sort()))
process.exit(code)
