export interface Watchable<Value> {
  current(): Value;
  /** Calls the listener after each change. Returns the function that stops it. */
  watch(listener: (value: Value) => void): () => void;
}

export interface Store<Value> extends Watchable<Value> {
  set(value: Value): void;
}

export function createStore<Value>(initial: Value): Store<Value> {
  let value = initial;
  const listeners = new Set<(value: Value) => void>();
  return {
    current: () => value,
    watch(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    set(next) {
      if (next === value) return;
      value = next;
      for (const listener of listeners) listener(value);
    },
  };
}
