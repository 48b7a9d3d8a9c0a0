import { setImmediate as nextTurn } from 'node:timers/promises';
import { checkLimit } from '../domain/limits.ts';
import type { Message } from '../domain/records/message.ts';
import type { Thread } from '../domain/records/thread.ts';
import { wordsToFind, wordsToIndex } from '../domain/search/words.ts';
import { byteLength } from '../domain/text.ts';
import { sees, type Viewer } from '../domain/viewer.ts';
import { firstThatFit } from '../store/read/bounds/pieces.ts';
import type { ReadBudget } from '../store/read/bounds/sizes.ts';
import type { Page } from '../store/read/pages.ts';
import { foreignCursor } from '../store/read/pages.ts';
import { indexQueued } from '../store/search/indexing.ts';
import { findMessages } from '../store/search/queries.ts';
import type { Store } from '../store/store.ts';
import type { Optional, ServiceContext } from './request/context.ts';
import { budgetIn, checkPageSize, DEFAULT_PAGE_SIZE, toPageRequest } from './request/paging.ts';

export type SearchInput = { readonly text: string } & Optional<{ ownerId: string; first: number; after: string }>;

/** A search first indexes what is new, so it finds what was just written. It does not wait for a bulk import. */
const INDEXING_MS = 500;

/** Titles have no index, so only the most recently active threads are read, and no more than fit in a page's bytes. */
const TITLES_READ = 5000;
const TITLES_A_PAGE = 250;

async function indexWhatIsNew({ database }: Store): Promise<void> {
  const deadline = performance.now() + INDEXING_MS;
  let hasMore = true;
  // A database that takes no writes can still be searched, and the background work logs the failure.
  while (hasMore && performance.now() < deadline) hasMore = await indexQueued(database).catch(() => false);
}

const toCursor = (number: number): string => Buffer.from(`Search ${number}`).toString('base64url');

function fromCursor(cursor: string | null): number | null {
  if (cursor === null) return null;
  const [, number] = /^Search (-?\d{1,10})$/.exec(Buffer.from(cursor, 'base64url').toString()) ?? [];
  if (number === undefined) throw foreignCursor('after');
  return Number(number);
}

function wordsOf({ config }: ServiceContext, text: string): string[] {
  checkLimit(config.limits, 'searchBytes', byteLength(text), 'The size of the search text in bytes', 'text');
  return wordsToFind(text);
}

async function searchMessages(context: ServiceContext, viewer: Viewer, input: SearchInput): Promise<Page<Message>> {
  const { config, store } = context;
  const { tenant, threadId } = viewer;
  const words = wordsOf(context, input.text);
  const { size, after, maxBytes, budget } = toPageRequest(config.limits, input);
  const below = fromCursor(after);
  const ownerId = input.ownerId ?? viewer.ownerId;
  const canMatch = words.length > 0 && (viewer.ownerId == null || ownerId === viewer.ownerId);
  if (canMatch) await indexWhatIsNew(store);
  const scope = { tenant, ownerId, threadId };
  const found = canMatch ? await findMessages(store.database, scope, words, { below, size: size + 1 }) : [];
  const { fitting: hits, bytes } = firstThatFit(found.slice(0, size), maxBytes);
  await budget?.take({ rows: hits.length, bytes });

  const ids = hits.map((hit) => hit.messageId);
  const messages = await store.lookups.many('message', tenant, ids);
  const threadIds = messages.map((message) => message?.threadId ?? '');
  // A large thread is forked and deleted in steps, and meanwhile its messages have no thread.
  const threads = await store.lookups.many('thread', tenant, threadIds);
  const edges = hits.flatMap(({ number }, at) => {
    const node = messages[at];
    return node && threads[at] && sees(viewer, node) ? [{ node, cursor: toCursor(number) }] : [];
  });
  const last = hits.at(-1);
  return {
    nodes: edges.map(({ node }) => node),
    edges,
    pageInfo: {
      hasNextPage: found.length > hits.length,
      hasPreviousPage: after !== null,
      startCursor: edges[0]?.cursor ?? null,
      endCursor: last ? toCursor(last.number) : null,
    },
  };
}

async function searchThreads(context: ServiceContext, viewer: Viewer, input: Omit<SearchInput, 'after'>) {
  const { config, store } = context;
  const words = wordsOf(context, input.text);
  const size = input.first ?? Math.min(DEFAULT_PAGE_SIZE, config.limits.pageSize);
  checkPageSize(config.limits, size, 'first');
  const matches = ({ title }: Thread) => {
    const inTitle = [...wordsToIndex(title ?? '')];
    return words.every((word) => inTitle.some((other) => other.startsWith(word)));
  };
  let bytesLeft = config.limits.pageBytes;
  const budget: ReadBudget = {
    take(read) {
      bytesLeft -= read.bytes + (read.parsedBytes ?? 0);
      return budgetIn(input)?.take(read);
    },
  };
  const found: Thread[] = [];
  let after: string | null = null;
  for (let read = 0; read < TITLES_READ && found.length < size && words.length > 0; read += TITLES_A_PAGE) {
    const request = { size: TITLES_A_PAGE, fromEnd: false, after, before: null, maxBytes: bytesLeft, budget };
    const page: Page<Thread> = await store.lists.threads(viewer, input.ownerId ?? null, 'ACTIVITY', request);
    found.push(...page.nodes.filter(matches));
    if (!page.pageInfo.hasNextPage || page.nodes.length < TITLES_A_PAGE || bytesLeft <= 0) break;
    after = page.pageInfo.endCursor;
    await nextTurn();
  }
  return found.slice(0, size);
}

export const createSearchService = (context: ServiceContext) => ({
  /** Messages that hold all the words, newest first. */
  messages: (viewer: Viewer, input: SearchInput): Promise<Page<Message>> => searchMessages(context, viewer, input),
  /** Threads whose title holds all the words, or words that begin with them. The most recently active come first. */
  threads: (viewer: Viewer, input: Omit<SearchInput, 'after'>): Promise<Thread[]> =>
    searchThreads(context, viewer, input),
});
