import { nilBench } from 'nil-bench'
import { reader } from './approver.ts'
import { policy } from './policy.ts'

export default {
  plugins: [
    nilBench({ suites: ['custom'], cases: 'payments.yaml', gates: { policy }, approvers: { reader } }),
  ],
}
