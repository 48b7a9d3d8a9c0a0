import { Check, Copy, Image as ImageIcon } from 'lucide-react';
import { type ComponentProps, memo, useDeferredValue, useRef, useState } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { Boundary } from './boundary.tsx';
import { Button, IconButton } from './button.tsx';
import { Scroller } from './scroller.tsx';

/** Past this, parsing at every delta would hold up the page. */
const MAX_MARKDOWN_CHARACTERS = 100_000;

/** Only whole addresses are followed, so a model cannot point into the console. */
const webAddress = (url: string): string | null =>
  /^(https?:\/\/|mailto:)/i.test(url) && URL.canParse(url) ? url : null;

/** Fetching an image tells its host whatever the model put in the address, so the reader decides. */
function RemoteImage({ src, alt }: ComponentProps<'img'>) {
  const [allowed, setAllowed] = useState<string>();
  if (!src) return alt;
  if (allowed === src) return <img src={src} alt={alt} referrerPolicy="no-referrer" />;
  return (
    <Button
      icon={ImageIcon}
      title={src}
      onClick={(event) => {
        // The image may stand inside a link.
        event.preventDefault();
        setAllowed(src);
      }}
    >
      Load {alt ? `“${alt}”` : 'image'} from {new URL(src).host}
    </Button>
  );
}

function CodeBlock({ children }: ComponentProps<'pre'>) {
  const code = useRef<HTMLPreElement>(null);
  const [isCopied, setCopied] = useState(false);
  const copy = () => navigator.clipboard.writeText(code.current?.textContent ?? '').then(() => setCopied(true));
  return (
    <div className="code-block">
      <Scroller>
        <pre ref={code}>{children}</pre>
      </Scroller>
      {isSecureContext && (
        <IconButton icon={isCopied ? Check : Copy} label="Copy code" onClick={copy} onBlur={() => setCopied(false)} />
      )}
    </div>
  );
}

const COMPONENTS: Components = {
  img: RemoteImage,
  pre: CodeBlock,
  a: ({ href, children }) =>
    href ? (
      <a href={href} title={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    ) : (
      children
    ),
  table: ({ children }) => (
    <Scroller>
      <table>{children}</table>
    </Scroller>
  ),
  input: ({ checked }) => <input type="checkbox" checked={checked} disabled aria-label={checked ? 'Done' : 'To do'} />,
};

const Parsed = memo(({ text }: { text: string }) => (
  <ReactMarkdown remarkPlugins={[remarkGfm]} components={COMPONENTS} urlTransform={webAddress}>
    {text}
  </ReactMarkdown>
));

/** HTML in the text is shown as text. */
export function Markdown({ text }: { text: string }) {
  const shown = useDeferredValue(text);
  const plain = <p className="verbatim">{shown}</p>;
  return (
    <div className="markdown">
      <Boundary fallback={plain}>{shown.length > MAX_MARKDOWN_CHARACTERS ? plain : <Parsed text={shown} />}</Boundary>
    </div>
  );
}
