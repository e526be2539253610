// All that the model believes of AWS. docs/performance.md lists these.

/** Assumed, for calls within a region. */
export const LATENCY_MS = { read: 4, write: 6, query: 10, sqs: 10, index: 100, coldStart: 400 };

/** Of one whole core. The rates job shows what a call takes on the machine at hand. */
export const CPU_MS = { perInvocation: 0.5, perCall: 0.5, perEntry: 0.02 };

/** How long a handler works, in the jobs whose handler is not instant. */
export const HANDLER_MS = 50;

/** Lambda gives a function its share of a core by its memory. */
export const MEMORY_MB_PER_CORE = 1769;

export const WRITE_UNITS_PER_SECOND = { partition: 1000, newTable: 4000 };

export const EVENT_SOURCE = { firstInvocations: 5, addedPerSecond: 5 };

/** What each provisioned poller does at most. The model adds none to the least number that the template gives. */
export const PROVISIONED_POLLER = { invocations: 10, pollsPerSecond: 10 };

/** The SDK waits for up to this long after a throttled try, and twice as long after the next. */
export const THROTTLE_BACKOFF_MS = 1000;

/** Lambda's START, END and REPORT lines, and what CloudWatch adds to every line. */
export const LOG_BYTES = { invocationLines: [70, 52, 130], perLine: 26 };
