export { type Bench, copyPath, readCopy } from './copy.ts'
export { RESTORE_VARIABLE, RESULT_VARIABLE } from './databases.ts'
export { keptAt } from './kept-database.ts'
export { copiesFolder } from './lock.ts'
