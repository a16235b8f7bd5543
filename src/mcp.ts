export * from '@nil-bench/worlds/mcp'
