import { CircleAlert, Info } from 'lucide-react';
import type { ReactNode } from 'react';

export function Notice({ tone = 'neutral', children }: { tone?: 'neutral' | 'danger'; children: ReactNode }) {
  return (
    <div className="notice" data-tone={tone} role={tone === 'danger' ? 'alert' : undefined}>
      {tone === 'danger' ? <CircleAlert /> : <Info />}
      <div>{children}</div>
    </div>
  );
}

export const ErrorNotice = ({ message }: { message: string | null | undefined }) =>
  message && <Notice tone="danger">{message}</Notice>;
