import { ChevronRight } from 'lucide-react';
import { type ReactNode, useState } from 'react';

interface DisclosureProps {
  summary: ReactNode;
  className?: string;
  startsOpen?: boolean;
  children: ReactNode;
}

/** Its content is rendered only while it is open, which keeps a long conversation light. */
export function Disclosure({ summary, className = '', startsOpen = false, children }: DisclosureProps) {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details
      className={`disclosure ${className}`}
      open={isOpen}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        {summary}
        <ChevronRight className="chevron" />
      </summary>
      {isOpen && children}
    </details>
  );
}
