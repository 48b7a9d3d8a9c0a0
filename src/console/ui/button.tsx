import type { LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';

interface ButtonProps extends ComponentProps<'button'> {
  variant?: 'primary' | 'plain' | 'quiet' | 'danger';
  icon?: LucideIcon;
}

export function Button({ variant = 'plain', icon: Icon, className = '', children, ...button }: ButtonProps) {
  return (
    <button type="button" className={`button ${variant} ${className}`} {...button}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, className = '', ...button }: ButtonProps & { icon: LucideIcon; label: string }) {
  return <Button variant="quiet" className={`icon ${className}`} aria-label={label} title={label} {...button} />;
}

export const ShowMore = ({ onClick }: { onClick: (() => void) | null }) =>
  onClick && (
    <Button variant="quiet" className="show-more" onClick={onClick}>
      Show more
    </Button>
  );
