export * from '@nil-bench/app/python'
