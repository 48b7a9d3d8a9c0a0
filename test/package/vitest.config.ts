import { defineConfig } from 'vitest/config';

// Two real installs take minutes and need the registry, so they are not part of `npm test`.
export default defineConfig({
  test: { include: ['test/package/*.test.ts'], testTimeout: 15 * 60_000, hookTimeout: 120_000 },
});
