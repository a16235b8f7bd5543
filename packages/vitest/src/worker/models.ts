import { Gateway, type ModelChoice, type ModelClient, resolveModel } from '@nil-bench/agents'
import { UsageError } from '@nil-bench/base'
import type { Settings } from '../settings/index.ts'

// One for each model in a file, so that its suites share the preflight, the back-off and the limit.
const gateways = new Map<string | ModelChoice, Gateway>()

export function clientFor(choice: ModelChoice, settings: Settings): ModelClient {
  const model = resolveModel(choice, settings.baseUrl, process.env, settings.replayOnly)
  // Two objects of the same name may be different models.
  const key = model.isOpaque ? choice : `${model.id} ${model.endpoint}${model.query}`
  const gateway = gateways.get(key) ?? new Gateway(model, settings)
  gateways.set(key, gateway)
  return { gateway, sampling: settings.sampling, seed: settings.seed }
}

export function modelClients(settings: Settings): ModelClient[] {
  const all = settings.model.map((choice) => clientFor(choice, settings))
  const ids = all.map(({ gateway }) => gateway.model.id)
  const twice = ids.find((id, i) => ids.indexOf(id) !== i)
  if (twice)
    throw new UsageError(
      `The model "${twice}" is given twice. A report tells models apart by name, so keep one.`,
    )
  return all
}
