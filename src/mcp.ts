export * from '@nil-bench/app/mcp'
