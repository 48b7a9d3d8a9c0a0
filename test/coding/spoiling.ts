import fc from 'fast-check';

const deep = JSON.parse(`${'['.repeat(200)}${']'.repeat(200)}`);
const ODD_VALUES = [
  undefined,
  null,
  '',
  '\0',
  '\ud800',
  '__proto__',
  'constructor',
  -1,
  0.5,
  1e300,
  true,
  [],
  {},
  deep,
];

function pathsIn(value: unknown): string[][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((path) => [key, ...path])]);
}

function replaced(value: object, [key, ...rest]: string[], odd: unknown): object {
  const inner = rest.length > 0 ? replaced(value[key as keyof object], rest, odd) : odd;
  return Object.assign(structuredClone(value), { [key as string]: inner });
}

/** The sample with one of its values, at any depth, left out or replaced. */
export const spoiled = (sample: object) =>
  fc
    .tuple(fc.constantFrom(...pathsIn(sample)), fc.oneof(fc.constantFrom(...ODD_VALUES), fc.jsonValue({ maxDepth: 2 })))
    .map(([path, odd]) => replaced(sample, path, odd));

/** The samples in order, as lines. Some are spoiled, cut short, repeated, or replaced by noise. */
export const spoiledLines = (samples: object[]) =>
  fc
    .tuple(
      ...samples.map((sample) => {
        const line = JSON.stringify(sample);
        return fc.oneof(
          { weight: 6, arbitrary: fc.constant([line]) },
          { weight: 4, arbitrary: spoiled(sample).map((message) => [JSON.stringify(message)]) },
          { weight: 1, arbitrary: fc.constantFrom([], [line, line], [line.slice(0, -5)]) },
          { weight: 1, arbitrary: fc.oneof(fc.string(), fc.json({ maxDepth: 2 })).map((noise) => [noise]) },
        );
      }),
    )
    .map((lines) => lines.flat());
