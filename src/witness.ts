export { type BackendState, type ReadBackend, sqliteWitness, urlWitness } from '@nil-bench/witness'
