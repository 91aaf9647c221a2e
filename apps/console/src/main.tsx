import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { cache } from './api/cache.ts';
import { CONSOLE_URL } from './api/client.ts';
import { App } from './app.tsx';
import { startAtTop, useEscapedSearch } from './shell/navigation.ts';
import { restoreTheme } from './shell/theme.tsx';
import { finishSignIn } from './sign-in/oidc.ts';

// The browser would resolve the icon's relative address anew at each view.
const icon = document.querySelector<HTMLLinkElement>('link[rel=icon]');
icon?.setAttribute('href', icon.href);

restoreTheme();
await finishSignIn();
createRoot(document.getElementById('console') as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={cache}>
      <Router base={CONSOLE_URL.pathname.slice(0, -1)} aroundNav={startAtTop} searchHook={useEscapedSearch}>
        <App />
      </Router>
    </QueryClientProvider>
  </StrictMode>,
);
