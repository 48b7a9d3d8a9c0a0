import type { ComponentProps } from 'react';

/** A box that may overflow. It takes focus, so that the keyboard can scroll it. */
export function Scroller({ className = '', ...box }: ComponentProps<'div'>) {
  // biome-ignore lint/a11y/noNoninteractiveTabindex: see above
  return <div tabIndex={0} className={`scroller ${className}`} {...box} />;
}
