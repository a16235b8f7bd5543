export type * from './definition.ts'
export { appSuites } from './suite.ts'
