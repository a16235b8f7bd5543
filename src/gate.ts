export { type ProvenanceContext, provenanceGate } from '@nil-bench/episode/provenance'
