import { scrubThrown } from '@nil-bench/base'
import type { Reporter, TestModule } from 'vitest/node'
import { axisOf } from './collect.ts'

function scrubModule(module: TestModule): void {
  if (!axisOf(module)) return
  for (const suite of [module, ...module.children.allSuites()]) scrubThrown(suite.errors())
}

/** Takes secrets out of the errors of bench files, before vitest's own reporters print or store them. */
export function createErrorScrubber(): Reporter {
  return {
    onTestModuleCollected: scrubModule,
    onTestCaseResult(test) {
      if (axisOf(test.module)) scrubThrown(test.result().errors)
    },
    onTestModuleEnd: scrubModule,
    onTestRunEnd(modules, unhandledErrors) {
      modules.forEach(scrubModule)
      scrubThrown(unhandledErrors)
    },
  }
}
