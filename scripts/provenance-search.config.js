import { nilBench } from 'nil-bench'
import { provenanceGate } from 'nil-bench/gate'

export default {
  plugins: [
    nilBench({ suites: ['builtin'], arms: ['raw'], gates: { provenance: provenanceGate }, search: true }),
  ],
  test: { exclude: ['examples/**', 'fixtures/**'] },
}
