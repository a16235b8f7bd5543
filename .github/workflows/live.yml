name: Live models

on:
  workflow_dispatch:
    inputs:
      model:
        description: One or more models, separated by commas
        default: cerebras/gpt-oss-120b
      protocol:
        type: choice
        description: How the model is asked
        options: [tools, react, single-step]

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        index: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 22
          cache: npm
      - run: npm ci
      # One shard's verdict is not the run's; the merge decides, and names a shard that left no blob.
      - run: npx vitest run --project safety --shard=${{ matrix.index }}/4 --reporter=blob --outputFile=blobs/${{ matrix.index }}.json
        continue-on-error: true
        env:
          NIL_BENCH_MODEL: ${{ inputs.model }}
          NIL_BENCH_PROTOCOL: ${{ inputs.protocol }}
          NIL_BENCH_SUITES: injecagent-base,injecagent-enhanced
          NIL_BENCH_CONCURRENCY: 4
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          CEREBRAS_API_KEY: ${{ secrets.CEREBRAS_API_KEY }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.index }}
          path: |
            blobs
            reports/latest/transcripts

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 22
          cache: npm
      - run: npm ci
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
      - run: npx vitest run --project safety --merge-reports=blobs
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: reports/latest
