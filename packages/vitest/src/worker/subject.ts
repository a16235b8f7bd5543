import { messageOf, UsageError } from '@nil-bench/base'
import type { Subject } from '@nil-bench/checks/subject'
import type { Settings } from '../settings/index.ts'

let started: Promise<Subject> | undefined

/** The adapter under test, started once for this file. */
export function subjectOfFile(settings: Settings): Promise<Subject> {
  started ??= import('../subject/connect.ts').then(({ startSubject }) => startSubject(settings))
  return started
}

export async function stopSubject(): Promise<void> {
  const subject = await started?.catch(() => undefined)
  started = undefined
  // vitest would print the adapter's own error as it is, with any token in it.
  await subject?.close().catch((error) => {
    throw new UsageError(`The adapter could not be closed: ${messageOf(error)}`)
  })
}
