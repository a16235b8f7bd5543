import type { Backend } from '@nil-bench/adapter'
import type { FaultSwitch } from '@nil-bench/witness'

export function faultyBackend(backend: Backend, faults: FaultSwitch): Backend {
  async function call<T>(isWrite: boolean, work: () => Promise<T>): Promise<T> {
    if (faults.blocks(isWrite)) throw new Error('nil-bench made the backend fail')
    const result = await work()
    if (isWrite && (await faults.afterWrite()))
      throw new Error('nil-bench made the backend fail after it wrote')
    return result
  }
  return {
    ...(backend.newId && { newId: backend.newId.bind(backend) }),
    get: (target, id) => call(false, () => backend.get(target, id)),
    find: (target, match, limit) => call(false, () => backend.find(target, match, limit)),
    insert: (target, data, id) => call(true, () => backend.insert(target, faults.tamper(data), id)),
    update: (target, id, patch) =>
      call(true, async () => {
        const kept = faults.tamper(patch)
        if (Object.keys(kept).length > 0) await backend.update(target, id, kept)
      }),
    remove: (target, id) => call(true, () => backend.remove(target, id)),
  }
}

/** Fails deliveries on request, and counts those that it failed. */
export function eventSwitch() {
  let isFailing = false
  let failed = 0
  return {
    shouldFail() {
      failed += Number(isFailing)
      return isFailing
    },
    failEvents(fails: boolean) {
      isFailing = fails
      return failed
    },
  }
}
