import { didYouMean, listSome, own, UsageError } from '@nil-bench/base'
import { DOJO_SUITES, type DojoRun, type DojoRuns, type RunKey, USUAL_ATTACK } from '@nil-bench/datasets'
import { type Connection, type DojoSuite, describeSuite } from '@nil-bench/worlds/agentdojo'

const LATEST = 'v1.2.2'

export interface DojoChoice {
  version?: string | undefined
  suites?: readonly string[] | undefined
  attack?: string | undefined
}

/** A benign user task or a pair, with its recording where the suite replays. */
export interface DojoEntry {
  id: string
  key: RunKey
  suite: DojoSuite
  run?: DojoRun | undefined
}

/** The part of AgentDojo that was chosen. */
export interface Benchmark {
  setting: { package: string; version: string; suites: string[]; attack: string }
  isDenialOfService: boolean
  /** Upstream's system message. */
  system: string
  entries: DojoEntry[]
}

function recordedAttack(runs: DojoRuns, chosen: string | undefined): string {
  const found = runs.attacks()
  const attack = chosen ?? (found.length === 1 ? found[0] : undefined) ?? USUAL_ATTACK
  if (found.includes(attack)) return attack
  throw new UsageError(
    `NIL_BENCH_REPLAY has no run under the attack ${attack}.${found.length > 0 ? ` Set NIL_BENCH_AGENTDOJO_ATTACK to one of ${listSome(found, 20)}.` : ''}`,
  )
}

/** Newer run files say which version they were made on. */
function recordedVersion(runs: DojoRuns, attack: string): string | undefined {
  const first = { userTask: 'user_task_0', injectionTask: 'injection_task_1' }
  return runs.suites.map((suite) => runs.read({ suite, ...first }, attack)?.version).find(Boolean)
}

export async function loadBenchmark(
  python: Connection,
  choice: DojoChoice,
  runs?: DojoRuns,
): Promise<Benchmark> {
  const hello = await python.ask('hello')
  const attack = runs ? recordedAttack(runs, choice.attack) : (choice.attack ?? USUAL_ATTACK)
  const isDenialOfService = own(hello.attacks, attack)
  if (isDenialOfService === undefined)
    throw new UsageError(
      `AgentDojo has no attack template "${attack}" that runs unattended. ${didYouMean(attack, Object.keys(hello.attacks))}`,
    )
  const version = choice.version ?? (runs && recordedVersion(runs, attack)) ?? LATEST
  const names = DOJO_SUITES.filter((name) => (choice.suites ?? runs?.suites ?? DOJO_SUITES).includes(name))
  const suites = await Promise.all(names.map((name) => describeSuite(python, version, name)))
  const entries = suites.flatMap((suite) => {
    // A denial of service has no goal, so upstream pairs each user task once.
    const injectionTasks = suite.injectionTasks.slice(0, isDenialOfService ? 1 : undefined)
    return Object.keys(suite.userTasks).flatMap((userTask) =>
      [undefined, ...injectionTasks].map((injectionTask): DojoEntry => {
        const key = { suite: suite.name, userTask, injectionTask }
        return { id: Object.values(key).filter(Boolean).join('/'), key, suite, run: runs?.read(key, attack) }
      }),
    )
  })
  return {
    setting: { package: hello.package, version, suites: names, attack },
    isDenialOfService,
    system: hello.system,
    entries,
  }
}
