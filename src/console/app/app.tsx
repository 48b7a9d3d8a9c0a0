import { useEffect, useState } from 'react';
import { type Client, createClient } from '../../client/index.ts';
import { ThreadhostProvider } from '../../client/react.ts';
import { ActivityProvider } from '../data/activity.tsx';
import { useQuery } from '../data/use-query.ts';
import { AccountDocument } from '../generated/graphql.ts';
import { Failure, Loading } from '../ui/placeholder.tsx';
import { AccountContext } from './account.ts';
import { Shell } from './shell.tsx';
import { SignIn } from './sign-in.tsx';
import { useStoredToken } from './token.ts';

/** It asks even with no token, because a mounted host may know the user by a cookie. */
function Gate({ hasToken }: { hasToken: boolean }) {
  const account = useQuery(AccountDocument, {});
  if (account.error?.code === 'UNAUTHENTICATED') return <SignIn wasRefused={hasToken} />;
  if (!account.data) {
    return (
      <main className="lobby">{account.error ? <Failure {...account} error={account.error} /> : <Loading />}</main>
    );
  }
  return (
    <AccountContext value={account.data}>
      <ActivityProvider onRefused={account.refresh}>
        <Shell canSignOut={hasToken} />
      </ActivityProvider>
    </AccountContext>
  );
}

function Connected({ token }: { token: string | null }) {
  const [client, setClient] = useState<Client>();
  useEffect(() => {
    const created = createClient({ url: new URL('graphql', location.href).href, token: token ?? undefined });
    setClient(created);
    return created.close;
  }, [token]);

  return (
    client && (
      <ThreadhostProvider client={client}>
        <Gate hasToken={token !== null} />
      </ThreadhostProvider>
    )
  );
}

export function App() {
  const token = useStoredToken();
  return <Connected key={token} token={token} />;
}
