export * from './safety/agent.ts'
export * from './safety/scripted.ts'
