import { serveRemote } from '@nil-bench/base'
import { SqliteReaders } from '../sqlite/reader.ts'

serveRemote(new SqliteReaders())
