export {
  type BackendState,
  type OdooWitnessOptions,
  odooWitness,
  type PocketBaseWitnessOptions,
  type PostgresWitnessOptions,
  pocketBaseWitness,
  postgresWitness,
  type ReadBackend,
  sqliteWitness,
  urlWitness,
} from '@nil-bench/witness'
