export { main } from '@nil-bench/cli'
