import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Tone } from './badge.tsx';

export interface TileProps {
  label: string;
  value: string;
  tone: Tone;
  icon: LucideIcon;
  href: string;
}

/** One figure in a `ul.tiles`, which leads to what it counts. */
export function Tile({ label, value, tone, icon: Icon, href }: TileProps): ReactNode {
  return (
    <li>
      <Link href={href} className="card">
        <span className="muted">{label}</span>
        <strong>{value}</strong>
        <span className={`glyph ${tone}`}>
          <Icon />
        </span>
      </Link>
    </li>
  );
}
