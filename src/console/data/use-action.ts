import { useState } from 'react';

export interface Action {
  readonly isPending: boolean;
  /** Why the last attempt failed. */
  readonly error: string | null;
  run(work: () => Promise<unknown>): Promise<void>;
}

/** Tracks something that the user asked for, so that its failure is always shown. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ isPending: false, error: null });
  return {
    ...state,
    async run(work) {
      setState({ isPending: true, error: null });
      try {
        await work();
        setState({ isPending: false, error: null });
      } catch (error) {
        setState({ isPending: false, error: (error as Error).message });
      }
    },
  };
}
