import type { Subject } from '../subject/subject.ts'

/** Why a check cannot run without one of the subject's controls. */
export const OUT_OF_REACH = {
  faults: 'it needs a fault in the backend: adapter.backend, or harness.faulty() in-process',
  restart: 'it needs a restart: adapter.command, or restart() in-process',
  failEvents: 'it needs the adapter’s events: {events} in adapter.command, or harness.events() in-process',
}

/** The settings that enable more checks, each with its in-process equivalent. The first match wins. */
const SETTINGS: [setting: string, inProcess?: string][] = [
  ['adapter.backend', 'harness.faulty()'],
  ['{events} in adapter.command', 'harness.events()'],
  ['adapter.command', 'restart()'],
  ['adapter.verbs'],
  ['NIL_BENCH_OWNER_TOKEN', 'ownerToken'],
  ['NIL_BENCH_ADAPTER_TOKEN', 'token'],
  ['a witness'],
]

/** The setting that a not-exercised reason mentions, if any. */
export function settingIn(reason: string, { address, controls }: Subject): string | undefined {
  const [setting, inProcess] = SETTINGS.find(([name]) => reason.includes(name)) ?? []
  if (address === undefined) return inProcess ?? setting
  // An adapter configured by URL needs `adapter.command` before it can use `{events}`.
  return setting?.endsWith('adapter.command') && !controls.restart ? 'adapter.command' : setting
}
