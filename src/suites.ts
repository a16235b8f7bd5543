export * from '@nil-bench/vitest/suites'
