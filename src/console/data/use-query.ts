import { useState } from 'react';
import type { Document } from '../../client/document.ts';
import { useClient } from '../../client/react.ts';
import { type Live, type LiveOptions, useLive } from './use-live.ts';

export function useQuery<Data, Variables>(
  document: Document<Data, Variables>,
  variables: NoInfer<Variables>,
  options?: LiveOptions,
): Live<Data> {
  const client = useClient();
  return useLive(JSON.stringify(variables), (signal) => client.request(document, variables, { signal }), options);
}

interface Connection<Node> {
  readonly nodes: readonly Node[];
  readonly pageInfo: { readonly hasNextPage: boolean; readonly endCursor: string | null };
}

export interface Pages<Node> extends Live<readonly Node[]> {
  /** Null when the list is whole. */
  readonly loadMore: (() => void) | null;
}

/** Every read starts again from the top, because a live list changes its order. */
export function usePages<Data, Variables, Node>(
  document: Document<Data, Variables>,
  variables: NoInfer<Variables>,
  select: (data: Data) => Connection<Node> | undefined,
  options?: LiveOptions,
): Pages<Node> {
  const client = useClient();
  const key = JSON.stringify(variables);
  const [wanted, setWanted] = useState({ key, pages: 1 });
  const pages = wanted.key === key ? wanted.pages : 1;

  async function read(signal: AbortSignal) {
    const nodes: Node[] = [];
    let after: string | null = null;
    for (let page = 0; page < pages; page += 1) {
      const connection = select(await client.request(document, { ...variables, after }, { signal }));
      nodes.push(...(connection?.nodes ?? []));
      after = connection?.pageInfo.hasNextPage ? connection.pageInfo.endCursor : null;
      if (after === null) break;
    }
    return { nodes, hasMore: after !== null };
  }

  const { data, ...live } = useLive(`${pages} ${key}`, read, options);
  return { ...live, data: data?.nodes, loadMore: data?.hasMore ? () => setWanted({ key, pages: pages + 1 }) : null };
}
