export * from './terminal.ts'
export { findingEvidence, findingTitle } from './view/finding.ts'
export * from './write-report.ts'
