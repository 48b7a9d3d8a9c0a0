import { CircleAlert, LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Live } from '../data/use-live.ts';
import { Button } from './button.tsx';
import { ErrorNotice } from './notice.tsx';

export function Empty({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="placeholder">
      <span className="placeholder-icon">
        <Icon />
      </span>
      <p className="strong">{title}</p>
      {children}
    </div>
  );
}

export const Loading = () => (
  <div className="placeholder loading" role="status" aria-label="Loading">
    <LoaderCircle className="spin" />
  </div>
);

export function Failure({ error, refresh }: { error: Error; refresh(): void }) {
  return (
    <Empty icon={CircleAlert} title="This could not be loaded">
      <p role="alert">{error.message}</p>
      <Button onClick={refresh}>Try again</Button>
    </Empty>
  );
}

/** Shows data once it is there. After a failed refresh the old data stays, with the reason unless it is being offline. */
export function Loaded<Data>({ live, children }: { live: Live<Data>; children(data: Data): ReactNode }) {
  if (live.data === undefined) return live.error ? <Failure error={live.error} refresh={live.refresh} /> : <Loading />;
  return (
    <>
      {live.error?.code !== 'UNAVAILABLE' && <ErrorNotice message={live.error?.message} />}
      {children(live.data)}
    </>
  );
}
