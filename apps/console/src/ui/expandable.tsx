import { useEffect, useRef, useState, type ReactNode } from 'react';

/** Two lines of a text that may be long, with a button for the rest if there is more. */
export function Expandable({ children }: { children: ReactNode }): ReactNode {
  const text = useRef<HTMLSpanElement>(null);
  const [isOpen, setOpen] = useState(false);
  const [isCut, setCut] = useState(false);
  useEffect(() => {
    const element = text.current;
    if (!element || isOpen) return undefined;
    const observer = new ResizeObserver(() => setCut(element.scrollHeight > element.clientHeight + 1));
    observer.observe(element);
    return () => observer.disconnect();
  }, [isOpen]);
  return (
    <>
      <span ref={text} className={isOpen ? undefined : 'clamp'}>
        {children}
      </span>
      {isCut && (
        <button type="button" className="expand" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? 'Show less' : 'Show all'}
        </button>
      )}
    </>
  );
}
