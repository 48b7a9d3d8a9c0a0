export { type Client, type ClientOptions, createClient } from './client.ts';
export type { Document } from './document.ts';
export { accepted, type ErrorCode, ThreadhostError } from './errors.ts';
export type { RequestOptions } from './http.ts';
export type { LiveThread, ThreadActions } from './live-thread.ts';
export { possibleTypes } from './possible-types.ts';
export type { SendOptions, Sent } from './sender.ts';
export type { ConnectionStatus, Sink } from './socket.ts';
export type { Watchable } from './store.ts';
export type { TokenOption } from './token.ts';
export type {
  ActiveRun,
  CostTotal,
  Message,
  MessagePart,
  Run,
  Session,
  Task,
  ThreadView,
  ToolCall,
} from './view.ts';
