export type Cell = string | number | bigint | boolean | Uint8Array | null;
export type Row = Record<string, Cell>;

export interface Table<Item> {
  readonly name: string;
  readonly key: readonly string[];
  /** The columns that a later write of the same key replaces. With none, a second write is an error. */
  readonly changing: readonly string[];
  toRow(item: Item): Row;
}

export interface RecordTable<Item> extends Table<Item> {
  fromRow(row: object): Item;
}

const MAY_NEED_ESCAPES = /[^ !#-[\]-\ud7ff]/;

/** Text as it stands in a column. Ordinary text is unchanged, and NUL and lone surrogates survive. */
export const escapeText = (text: string): string =>
  MAY_NEED_ESCAPES.test(text) ? JSON.stringify(text).slice(1, -1) : text;
export const unescapeText = (text: string): string => (text.includes('\\') ? JSON.parse(`"${text}"`) : text);

type Kind = 'text' | 'number' | 'boolean';
type Columns<Item> = Partial<Record<keyof Item, Kind>>;

const READERS: Record<Kind, (cell: unknown) => unknown> = {
  text: (cell) => unescapeText(cell as string),
  number: Number,
  boolean: (cell) => Number(cell) === 1,
};

interface Layout<Item> {
  readonly key: readonly (keyof Item & string)[];
  readonly fixed: Columns<Item>;
  /** Left out for a table whose rows are written once. */
  readonly changing?: Columns<Item>;
  readonly derived?: Record<string, (item: Item) => Cell>;
  /** Fields that go to the `content` column. Those with no column at all go to `details`. */
  readonly content?: readonly (keyof Item)[];
  /** What a row has for the fields that it leaves out, or that were added after it was written. Never change one. */
  readonly defaults?: Partial<Item>;
  /** Brings a field whose form has changed since the row was written to today's form. */
  readonly upgrade?: (item: Item) => Item;
}

export function recordTable<Item extends object>(name: string, layout: Layout<Item>): RecordTable<Item> {
  const columns = new Map(Object.entries({ ...layout.fixed, ...layout.changing }) as [string, Kind][]);
  const contentFields = new Set<unknown>(layout.content);
  const derived = Object.entries(layout.derived ?? {});
  const defaults: Partial<Item> = layout.defaults ?? {};
  const jsonColumns = layout.content ? ['details', 'content'] : ['details'];
  return {
    name,
    key: layout.key,
    changing: layout.changing ? [...Object.keys(layout.changing), ...jsonColumns] : [],
    toRow(item) {
      const row: Row = {};
      const details: Record<string, unknown> = {};
      const content: Record<string, unknown> = {};
      for (const field in item) {
        const value = item[field];
        if (columns.has(field)) row[field] = typeof value === 'string' ? escapeText(value) : (value as Cell);
        else if (value !== defaults[field]) (contentFields.has(field) ? content : details)[field] = value;
      }
      for (const [column, derive] of derived) row[column] = derive(item);
      row.details = JSON.stringify(details);
      if (layout.content) row.content = JSON.stringify(content);
      return row;
    },
    fromRow(stored) {
      const row = stored as Row;
      const item = { ...defaults, ...JSON.parse(row.details as string) };
      if (layout.content) Object.assign(item, JSON.parse(row.content as string));
      for (const [column, kind] of columns) item[column] = row[column] === null ? null : READERS[kind](row[column]);
      return layout.upgrade?.(item) ?? item;
    },
  };
}
