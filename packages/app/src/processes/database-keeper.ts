import { serveRemote } from '@nil-bench/base'
import { KeeperProcess } from '../restore/keeper-process.ts'

const keeper = new KeeperProcess()
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => keeper.interrupt())
process.on('disconnect', () => keeper.abandon())
serveRemote(keeper)
