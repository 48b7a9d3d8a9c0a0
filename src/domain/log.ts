type LogMethod = (fields: object, message: string) => void;

/** Fields hold ids and figures, never a prompt, an answer or a secret. A pino logger fits. */
export interface Log {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}
