import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { createClient } from 'threadhost/client';
import { ThreadhostProvider } from 'threadhost/react';
import { Chat } from './chat.tsx';

// The client calls this again whenever its token has expired.
async function token() {
  const response = await fetch('/token', { method: 'POST' });
  if (!response.ok) throw new Error(`The backend answered ${response.status}.`);
  return response.text();
}

const client = createClient({ url: '/graphql', token });

// An external id is unique for each owner, so every user gets their own thread back after a reload.
const threadId = await client.createThread({ externalId: 'main' });

createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <ThreadhostProvider client={client}>
      <Chat threadId={threadId} />
    </ThreadhostProvider>
  </StrictMode>,
);
