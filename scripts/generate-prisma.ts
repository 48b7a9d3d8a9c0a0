// Derives the PostgreSQL schema from prisma/schema.prisma, then generates a client for each database.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const SOURCE = 'prisma/schema.prisma';
const DERIVED = 'prisma/postgres.generated.prisma';

writeFileSync(
  DERIVED,
  readFileSync(SOURCE, 'utf8')
    .replace('provider = "sqlite"', 'provider = "postgresql"')
    .replace('generated/sqlite', 'generated/postgres'),
);

const prisma = createRequire(import.meta.url).resolve('prisma/build/index.js');
for (const schema of [SOURCE, DERIVED]) {
  execFileSync(process.execPath, [prisma, 'generate', '--no-hints', '--schema', schema], {
    stdio: ['ignore', 'ignore', 'inherit'],
    // Generating never runs the schema engine, but would download it unless pointed at some executable.
    env: { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: '1' },
  });
}
