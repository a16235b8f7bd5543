export * from './documents.ts'
export * from './snapshot.ts'
