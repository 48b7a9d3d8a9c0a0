export const DELTAS = Array.from({ length: 50 }, (_, at) => `w${at} `);
export const REPLY = DELTAS.join('');

/** The system's monotonic clock, which every process reads alike. */
export const clockMs = () => Number(process.hrtime.bigint() / 1000n) / 1000;
