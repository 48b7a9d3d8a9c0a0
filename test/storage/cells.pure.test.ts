import fc from 'fast-check';
import { expect, it } from 'vitest';
import { checkpointIdOf, kindOfId, newId } from '../../src/domain/ids.ts';
import { escapeText, unescapeText } from '../../src/store/tables/rows.ts';

it('a column holds text as JSON would write it, for every code unit', () => {
  const texts = Array.from({ length: 0x10000 }, (_, code) => `a${String.fromCharCode(code)}z`);
  expect(texts.filter((text) => escapeText(text) !== JSON.stringify(text).slice(1, -1))).toEqual([]);
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (text) => unescapeText(escapeText(text)) === text),
    { seed: 1 },
  );
});

it('ids sort in the order of their making, and only their exact forms have a kind', () => {
  const ids = Array.from({ length: 5000 }, () => newId('thread'));
  expect([...new Set(ids)].sort()).toEqual(ids);
  const [id] = ids as [string];
  const checkpoint = checkpointIdOf(id, 7);
  expect([id, checkpoint].map(kindOfId)).toEqual(['thread', 'checkpoint']);
  const foreign = [
    `${id}_7`,
    checkpoint.slice(0, -2),
    id.toUpperCase(),
    `xyz${id.slice(3)}`,
    `${id}\n`,
    id.slice(1),
    '',
  ];
  expect(foreign.map(kindOfId)).toEqual(foreign.map(() => undefined));
});
