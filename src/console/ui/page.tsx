import type { ReactNode } from 'react';
import { Scroller } from './scroller.tsx';

interface PageProps {
  title: string;
  /** Shown before the title. */
  parent?: { label: string; href: string };
  actions?: ReactNode;
  narrow?: boolean;
  children: ReactNode;
}

export function Page({ title, parent, actions, narrow = false, children }: PageProps) {
  return (
    <Scroller className="page">
      <title>{`${title} · Threadhost`}</title>
      <div className={narrow ? 'page-body narrow' : 'page-body'}>
        <header className="page-header">
          <div className="page-title">
            {parent && <a href={parent.href}>{parent.label}</a>}
            <h1>{title}</h1>
          </div>
          <div className="row wrap">{actions}</div>
        </header>
        {children}
      </div>
    </Scroller>
  );
}

export function Card({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <section className="card" aria-label={title}>
      <header className="card-header">
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Figure({ label, note, children }: { label: string; note?: ReactNode; children: ReactNode }) {
  return (
    <div className="figure">
      <dt>{label}</dt>
      <dd>{children}</dd>
      {note && <dd className="figure-note">{note}</dd>}
    </div>
  );
}
