name: nil-bench

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - run: npm ci
      # Install here whatever your adapter needs to start.
      - run: NIL_BENCH_REQUIRE_OWN_CODE=1 npx vitest run --project safety --project conformance --project edge
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: nil-bench-report
          path: reports/latest
