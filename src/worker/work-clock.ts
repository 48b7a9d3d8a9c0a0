/** Times a run's work. It stands still while the run waits for a person. */
export class WorkClock {
  #timer: NodeJS.Timeout | undefined;
  #since: number | null = null;

  constructor(
    private bankedMs: number,
    private readonly limitMs: number,
    private readonly onTimeout: () => void,
  ) {}

  get workedMs(): number {
    return this.bankedMs + (this.#since === null ? 0 : performance.now() - this.#since);
  }

  run(): void {
    if (this.#since !== null) return;
    this.#since = performance.now();
    this.#timer = setTimeout(this.onTimeout, Math.max(0, this.limitMs - this.bankedMs));
  }

  pause(): void {
    this.bankedMs = this.workedMs;
    this.#since = null;
    clearTimeout(this.#timer);
  }
}
