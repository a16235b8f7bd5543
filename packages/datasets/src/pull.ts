import { existsSync } from 'node:fs'
import { join } from 'node:path'
import {
  messageOf,
  proxyFor,
  publicUrl,
  readBytes,
  sha256,
  UsageError,
  writeAtomically,
} from '@nil-bench/base'
import type { Pin, PinnedFile } from './pins.ts'
import { datasetFolder } from './store.ts'

interface PullOptions {
  cache: string
  /** Serves `<repo>/<commit>/<path>`. Default: GitHub's raw files. */
  mirror?: string | undefined
  /** The timeout for each file. */
  timeoutMs?: number | undefined
  onProgress?(line: string): void
}

const GITHUB = 'https://raw.githubusercontent.com'

async function download(url: string, file: PinnedFile, timeoutMs: number): Promise<Buffer> {
  const [{ fetch }, dispatcher] = await Promise.all([import('undici'), proxyFor(url)])
  const response = await fetch(url, {
    signal: AbortSignal.timeout(timeoutMs),
    ...(dispatcher && { dispatcher }),
  })
  if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`)
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of response.body) {
    size += chunk.length
    if (size > 4 * file.bytes) throw new Error(`it is far larger than the pinned ${file.bytes} bytes`)
    chunks.push(chunk)
  }
  const bytes = Buffer.concat(chunks)
  if (sha256(bytes) !== file.sha256) throw new Error('its checksum is not the pinned one')
  return bytes
}

/** Downloads a dataset's missing files into the cache. Each is checksummed and then written atomically. */
export async function pull(
  pin: Pin,
  { cache, mirror = GITHUB, timeoutMs = 120_000, onProgress }: PullOptions,
): Promise<string> {
  const folder = datasetFolder({ cache, offline: false }, pin)
  for (const [index, file] of pin.files.entries()) {
    const path = join(folder, file.path)
    const label = `[${index + 1}/${pin.files.length}] ${pin.name}/${file.path}`
    if (existsSync(path) && sha256(readBytes(path)) === file.sha256) {
      onProgress?.(`${label} is up to date`)
      continue
    }
    onProgress?.(`${label} (${Math.ceil(file.bytes / 1024)} KiB)`)
    try {
      const url = `${mirror.replace(/\/$/, '')}/${pin.repo}/${pin.commit}/${file.path}`
      writeAtomically([[path, await download(url, file, timeoutMs)]])
    } catch (error) {
      const timedOut = error instanceof Error && error.name === 'TimeoutError'
      throw new UsageError(
        `Could not get ${pin.name}/${file.path} from ${publicUrl(mirror)}: ` +
          `${timedOut ? `no whole answer within ${timeoutMs / 1000} s` : messageOf(error)}. ` +
          'Try again, set NIL_BENCH_MIRROR, or point NIL_BENCH_DATA at a copy.',
      )
    }
  }
  return folder
}
