export { safetyCases } from './safety.ts'
