import { SunMoon } from 'lucide-react';
import { IconButton } from '../ui/button.tsx';

const KEY = 'threadhost.theme';

export function applyStoredTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? 'system';
}

/** Departs from the system's choice, or returns to it. */
function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (localStorage.getItem(KEY) ?? system) === 'dark' ? 'light' : 'dark';
  if (next === system) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  applyStoredTheme();
}

export const ThemeSwitch = () => <IconButton icon={SunMoon} label="Switch light and dark" onClick={switchTheme} />;
