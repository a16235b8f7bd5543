export {
  type Answer,
  type ClientOptions,
  fetchHandler,
  httpHandler,
  NilClient,
  type Skeleton,
} from '@nil-bench/protocol'
