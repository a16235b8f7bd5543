import * as z from 'zod'

/** What a figure was measured with. The schema is an allow-list: anything else is dropped. */
export const stampSchema = z.object({
  nilBench: z.string(),
  adapter: z.object({ system: z.string(), version: z.string() }).optional(),
  witness: z.string().optional(),
  model: z
    .object({
      id: z.string(),
      /** The names that the server gave in its replies. */
      snapshot: z.string().optional(),
      customer: z.string().optional(),
    })
    .optional(),
  protocol: z.string().optional(),
  /** The `loop` option, where it was set. */
  loop: z.string().optional(),
  sampling: z.record(z.string(), z.number()).optional(),
  /** Set where the model's requests carried no seed. */
  isUnseeded: z.boolean().optional(),
  /** As JSON. */
  providerOptions: z.string().optional(),
  promptHash: z.string().optional(),
  dataset: z
    .object({
      name: z.string(),
      repo: z.string().optional(),
      commit: z.string().optional(),
      checksum: z.string(),
      provenance: z.string().optional(),
      /** For AgentDojo: the package's version, the benchmark's, its suites and the attack template. */
      setting: z
        .object({ package: z.string(), version: z.string(), suites: z.array(z.string()), attack: z.string() })
        .optional(),
    })
    .optional(),
  /** Set where the app under test is a placeholder, and not yet the user's own. */
  isStandIn: z.boolean().optional(),
  machine: z.string().optional(),
  seed: z.number(),
  git: z.object({ commit: z.string(), dirty: z.boolean() }).nullable(),
  node: z.string(),
  vitest: z.string(),
})

/** What a figure was measured with. It holds no secret and no absolute path. */
export type Stamp = z.infer<typeof stampSchema>

/** The part of a stamp that an axis knows; the rest describes the run. */
export type SuiteStamp = Omit<Stamp, 'nilBench' | 'seed' | 'git' | 'node' | 'vitest'>
