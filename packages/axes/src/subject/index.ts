export * from './in-process.ts'
export * from './open-subject.ts'
export type * from './subject.ts'
