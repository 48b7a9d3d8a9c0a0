export { type Client, type ClientOptions, createClient } from './client.ts';
export { ThreadhostError } from './errors.ts';
export type { LiveThread, ThreadActions } from './live-thread.ts';
export { possibleTypes } from './possible-types.ts';
export type { Sent } from './sender.ts';
export type { ConnectionStatus } from './socket.ts';
export type { Message, MessagePart, Run, SendOptions, Session, Task, ThreadView, ToolCall } from './view.ts';
