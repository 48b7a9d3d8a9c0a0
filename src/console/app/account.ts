import { createContext, use } from 'react';
import type { AccountQuery } from '../generated/graphql.ts';

export const AccountContext = createContext<AccountQuery | null>(null);

/** Who is signed in, and the agents that are open to them. */
export const useAccount = (): AccountQuery => use(AccountContext) as AccountQuery;

export const useCanAct = (): boolean => useAccount().viewer.scope !== 'READ';
