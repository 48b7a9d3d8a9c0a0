// Replaces the server's compiled modules with a bundle, because finding and reading them one by one was most of its start.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build, type Plugin } from 'vite';
import { ENTRY_POINTS } from '../src/config/own-files.ts';

/**
 * The libraries that every start loads go into the bundle. `graphql` must not: a user's plugins and resolvers have to
 * get the same instance as the server.
 */
const BUNDLED = [
  /^@(envelop|escape\.tech|graphql-tools|pothos|repeaterjs|whatwg-node)\//,
  /^@(fastify\/busboy|graphql-yoga\/(logger|subscription|typed-event-target)|opentelemetry\/api|pinojs\/redact)/,
  /^(commander|cross-inspect|dataloader|decimal\.js|dset|graphql-(scalars|ws|yoga)|lru-cache|p-limit|picocolors)/,
  /^(promise-helpers-2|rate-limiter-flexible|tslib|urlpattern-polyfill|uuid|yocto-queue|zod)/,
  /^(atomic-sleep|on-exit-leak-free|pino|quick-format-unescaped|safe-stable-stringify|sonic-boom|thread-stream)/,
];

/**
 * Yoga 5 asks for version 1 of its promise helpers, which makes several objects for each hook of each request. Version 2
 * does not. It declares Node 22, but uses nothing that Node 20 lacks. A module that names the one function which it
 * dropped keeps version 1.
 */
const newerPromiseHelpers: Plugin = {
  name: 'newer-promise-helpers',
  enforce: 'pre',
  resolveId(source, importer) {
    if (source !== '@whatwg-node/promise-helpers' || !importer) return null;
    return readFileSync(importer, 'utf8').includes('mapMaybePromise') ? null : this.resolve('promise-helpers-2');
  },
};

// The client stays as modules, for its users' own bundlers.
for (const path of readdirSync('dist', { recursive: true, encoding: 'utf8' })) {
  if (path.endsWith('.js') && !/^(client|console)[\\/]/.test(path)) rmSync(join('dist', path));
}

await build({
  configFile: false,
  logLevel: 'warn',
  plugins: [newerPromiseHelpers],
  ssr: { noExternal: BUNDLED },
  build: {
    ssr: true,
    target: 'node20',
    emptyOutDir: false,
    license: { fileName: 'licenses.md' },
    rolldownOptions: {
      input: Object.fromEntries(ENTRY_POINTS.map((name) => [name, `src/${name}.ts`])),
      output: { chunkFileNames: 'chunks/[name]-[hash].js', keepNames: true, comments: false },
    },
  },
});
