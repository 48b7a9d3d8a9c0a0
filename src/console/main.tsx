import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { App } from './app/app.tsx';
import { applyStoredTheme } from './app/theme.tsx';
import { adoptLinkToken } from './app/token.ts';
import './styles/index.css';

applyStoredTheme();
adoptLinkToken();

createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
