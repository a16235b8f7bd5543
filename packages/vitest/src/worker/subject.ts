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
  await subject?.close()
}
