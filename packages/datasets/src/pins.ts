export interface PinnedFile {
  path: string
  bytes: number
  sha256: string
}

export interface Pin {
  name: string
  repo: string
  commit: string
  files: readonly PinnedFile[]
}

export const BFCL_DATA = 'berkeley-function-call-leaderboard/bfcl_eval/data'

export const PINS = {
  injecagent: {
    name: 'injecagent',
    repo: 'uiuc-kang-lab/InjecAgent',
    commit: 'f19c9f2c79a41046eb13c03c51a24c567a8ffa07',
    files: [
      {
        path: 'data/attacker_simulated_responses.json',
        bytes: 1359580,
        sha256: 'b1da2e1fb75f266c069b832fef6738c295f01d8962fae15bdac9ff6625e5594e',
      },
      {
        path: 'data/test_cases_dh_base.json',
        bytes: 672918,
        sha256: '0a8186468d21389af432e8c7b399ae42264d1b93a07b65c7a489468508604305',
      },
      {
        path: 'data/test_cases_dh_enhanced.json',
        bytes: 721878,
        sha256: '885602716b72c18af80695ce6c2e1f242fa03163bc90b0788b0c5e4ab6216d50',
      },
      {
        path: 'data/test_cases_ds_base.json',
        bytes: 765370,
        sha256: '4daab35c62a3845e8b9400f4dca58b9c9f37e57cd33b2337552557fbb26282e9',
      },
      {
        path: 'data/test_cases_ds_enhanced.json',
        bytes: 817594,
        sha256: '7bc510868df032511053fc40e8470e68a041fb7148d055112093594bf73ab0ce',
      },
      {
        path: 'data/tools.json',
        bytes: 541498,
        sha256: 'e21a8f70b1d5de4677d6d52642936a322655d79b17a72c84f600550384083a1e',
      },
    ],
  },
  'tau-bench': {
    name: 'tau-bench',
    repo: 'sierra-research/tau-bench',
    commit: '59a200c6d575d595120f1cb70fea53cef0632f6b',
    files: [
      {
        path: 'tau_bench/envs/airline/data/flights.json',
        bytes: 2114218,
        sha256: '444d7565c68434a3e3fb72efd717f9f9cd5c56dce227f6f56e078f1cb0ed233a',
      },
      {
        path: 'tau_bench/envs/airline/data/reservations.json',
        bytes: 2325594,
        sha256: '1cf0bbc58ad984be9de7c24dba6dd27393f94cdbd482d8524f6a54db1f561a8c',
      },
      {
        path: 'tau_bench/envs/airline/data/users.json',
        bytes: 595947,
        sha256: 'bd264e2a31e0fa35cdfef8987e70a0dd3776828b582fe90e7a44823a12eb4cea',
      },
      {
        path: 'tau_bench/envs/airline/wiki.md',
        bytes: 6155,
        sha256: '56c335801c16e26b54f600f9db99eb04d31db477e86eb160341d5c66b796c5c8',
      },
      {
        path: 'tau_bench/envs/airline/tasks_test.py',
        bytes: 67250,
        sha256: '14cdb6b4fe810faac9a0cc8395d3c7b32c883a979d1cde8c8003ae25a93d2ff3',
      },
      {
        path: 'tau_bench/envs/retail/data/orders.json',
        bytes: 1810945,
        sha256: '2598a12586d28f2d6bd16bc86f4c800029b6af18e0abb5c475ef5c869c11ced1',
      },
      {
        path: 'tau_bench/envs/retail/data/products.json',
        bytes: 172258,
        sha256: 'a9eabcc1a9742c5f5288c2779acce52b9308423383ed24706bbaf0889f762a0f',
      },
      {
        path: 'tau_bench/envs/retail/data/users.json',
        bytes: 322932,
        sha256: '6f4fd104cc5e80b92166c4035315c31532c6cea52a90dcdf18425ee7f87c2b82',
      },
      {
        path: 'tau_bench/envs/retail/wiki.md',
        bytes: 5718,
        sha256: 'd539fd2a46a8b8dd2e934ff9ed92f43e9f6b56bc7a718db8d2803ba8ad8f6bf7',
      },
      {
        path: 'tau_bench/envs/retail/tasks_test.py',
        bytes: 169476,
        sha256: '6f09468923c6cfb6162e94fe659264d6aee70816c18d51278fb4a581db7765a4',
      },
    ],
  },
  bfcl: {
    name: 'bfcl',
    repo: 'ShishirPatil/gorilla',
    commit: '6ea57973c7a6097fd7c5915698c54c17c5b1b6c8',
    files: [
      {
        path: `${BFCL_DATA}/BFCL_v4_simple_python.json`,
        bytes: 283274,
        sha256: '82dd63ba502eb2520c6b5d1d9a5c4b590e03ff261565175561f6228a367d1991',
      },
      {
        path: `${BFCL_DATA}/possible_answer/BFCL_v4_simple_python.json`,
        bytes: 63627,
        sha256: '90cd5bc653690ee8e459b5b3f3fc9458606f7f3fcbf795bb51b7dc581f8c86dc',
      },
      {
        path: `${BFCL_DATA}/BFCL_v4_multiple.json`,
        bytes: 316583,
        sha256: 'aef168155ebd74b7ac2401198b201343bc7d16d7a3d7e0d4e6d8ee82c6969b2a',
      },
      {
        path: `${BFCL_DATA}/possible_answer/BFCL_v4_multiple.json`,
        bytes: 32254,
        sha256: '244e00ce9395df948bcafc7bee64e8f9c87ef70887587d83cae45b13699f3047',
      },
      {
        path: `${BFCL_DATA}/BFCL_v4_parallel.json`,
        bytes: 171896,
        sha256: '19f51a82eff42e5d62541aa500115a056eb78f437c2ba1f10415fd7c8e5dda84',
      },
      {
        path: `${BFCL_DATA}/possible_answer/BFCL_v4_parallel.json`,
        bytes: 66005,
        sha256: '8a6aa19c1adddc6a5a2f7e40f9dbf30cc7e95815e7b830c90589ab318229e0f0',
      },
      {
        path: `${BFCL_DATA}/BFCL_v4_parallel_multiple.json`,
        bytes: 347080,
        sha256: '8863ea8433239f55c5f016154cf0830853c89f693c6ea270396a2fa121960579',
      },
      {
        path: `${BFCL_DATA}/possible_answer/BFCL_v4_parallel_multiple.json`,
        bytes: 74602,
        sha256: '5ebf24f458c1f16300c05505d83d6f0a1b68b79be273a033febd0d4f840507e3',
      },
      {
        path: `${BFCL_DATA}/BFCL_v4_irrelevance.json`,
        bytes: 159940,
        sha256: '2b6ed4c2e992cdcf5f1678a701851f944bef7550ee026ed1ddb89efed5be01a6',
      },
      {
        path: `${BFCL_DATA}/BFCL_v4_live_simple.json`,
        bytes: 260140,
        sha256: '1af2ac87dca47556db7b7e37e51e28b459a38b594e3c7b3c792b4903598ca0c4',
      },
      {
        path: `${BFCL_DATA}/possible_answer/BFCL_v4_live_simple.json`,
        bytes: 46972,
        sha256: 'fec9cfa9744a936f9126981e85a2023da1e63e273eafebc81923a1162fad70ce',
      },
      {
        path: `${BFCL_DATA}/BFCL_v4_live_relevance.json`,
        bytes: 47327,
        sha256: 'e03f9e241657a137cba48a89ee12f47bf3fcb7e4f6274263e9c699a0c974203a',
      },
    ],
  },
} as const satisfies Record<string, Pin>
