import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const FENCE = /^( *)```(\w*).*\n([\s\S]*?)^\1```$/gm;

const inside = (folder: string) => readdirSync(join(ROOT, folder)).map((name) => `${folder}/${name}`);

export const PAGES = [
  'README.md',
  'ARCHITECTURE.md',
  ...inside('docs'),
  ...inside('examples').map((app) => `${app}/README.md`),
]
  .filter((path) => path.endsWith('.md') && existsSync(join(ROOT, path)))
  .map((path) => {
    const text = readFileSync(join(ROOT, path), 'utf8');
    return { path, text, prose: text.replace(FENCE, '') };
  });

export const blocksIn = (...languages: string[]) =>
  PAGES.flatMap(({ path, text }) =>
    [...text.matchAll(FENCE)]
      .filter(([, , language]) => languages.includes(language!))
      .map(({ 2: language, 3: code, index }) => ({
        place: `${path}:${text.slice(0, index).split('\n').length}`,
        language: language!,
        code: code!,
      })),
  );
