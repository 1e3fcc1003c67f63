/** `npm run soak` repeats the seeded and racing tests far more often than CI has time for. */
export const SOAKING = process.env.SOAK_RUNS !== undefined;
