export type { Corpus } from './corpus.ts'
export { type Counterexample, kindOfLeak } from './counterexamples.ts'
export { FEEDBACKS } from './feedbacks/index.ts'
export { kindOfWrite } from './feedbacks/rows.ts'
export * from './fuzz.ts'
export * from './input.ts'
export { MUTATORS } from './mutators/index.ts'
export { inputOf } from './shrink.ts'
export {
  activeMutant,
  addModule,
  observeCode,
  recordElsewhere,
  type Seen,
  setMutant,
  sourceModules,
  sourceSites,
} from './source/recorder.ts'
export { STRANGER_HOST } from './values/addresses.ts'
