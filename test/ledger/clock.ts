import { onTestFinished, vi } from 'vitest';

/** Stops the date of this process, and so of its servers, at a time. Timers go on as usual. */
export function setClock(time: string | number) {
  vi.setSystemTime(time);
  onTestFinished(() => void vi.useRealTimers());
}
