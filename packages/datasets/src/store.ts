import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { decodeText, readBytes, sha256, UsageError } from '@nil-bench/base'
import type { Stamp } from '@nil-bench/core'
import type { Pin } from './pins.ts'

/** Where datasets are looked for. */
export interface DataLocation {
  /** A folder of the user's, which is only ever read. It takes the place of the cache. */
  data?: string | undefined
  cache: string
  offline: boolean
}

export function datasetFolder({ data, cache }: DataLocation, pin: Pin): string {
  return data === undefined ? join(cache, 'datasets', pin.commit, pin.name) : join(data, pin.name)
}

/** A dataset that is not on disk. Its message holds the command that gets it. */
export class DatasetAbsent extends UsageError {
  readonly pin: Pin

  constructor(location: DataLocation, pin: Pin, path: string) {
    const command = `\`npx nil-bench pull ${pin.name}\``
    super(
      location.data === undefined
        ? `the dataset is not on disk. Get it with ${command}.`
        : `NIL_BENCH_DATA has no ${pin.name}/${path}. Put it there, or unset the variable and run ${command}.`,
    )
    this.pin = pin
  }
}

/** Reads the files of one dataset, checks each against its pin, and remembers them for the stamp. */
export class DatasetReader {
  readonly #location: DataLocation
  readonly #pin: Pin
  readonly #checksums = new Map<string, string>()

  constructor(location: DataLocation, pin: Pin) {
    this.#location = location
    this.#pin = pin
  }

  pathOf(file: string): string {
    return join(datasetFolder(this.#location, this.#pin), file)
  }

  has(file: string): boolean {
    return existsSync(this.pathOf(file))
  }

  text(file: string): string {
    if (!this.has(file)) throw new DatasetAbsent(this.#location, this.#pin, file)
    const bytes = readBytes(this.pathOf(file))
    const found = sha256(bytes)
    const pinned = this.#pin.files.find(({ path }) => path === file)?.sha256
    if (pinned && pinned !== found) {
      throw new UsageError(
        `${this.#pin.name}/${file} is not the pinned file: its SHA-256 is ${found}, not ${pinned}. ` +
          `Restore it, or get it again with \`npx nil-bench pull ${this.#pin.name}\`.`,
      )
    }
    this.#checksums.set(file, found)
    return decodeText(bytes, `${this.#pin.name}/${file}`)
  }

  /** Covers the files that have been read so far. */
  stamp(): NonNullable<Stamp['dataset']> {
    const { name, repo, commit } = this.#pin
    return { name, repo, commit, checksum: sha256(JSON.stringify([...this.#checksums].sort())) }
  }
}
