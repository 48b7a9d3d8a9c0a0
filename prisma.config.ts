import { defineConfig } from 'prisma/config';

// Only for writing migrations with the Prisma CLI. The server applies them itself.
export default defineConfig({
  schema: 'prisma/schema.prisma',
  migrations: { path: 'prisma/migrations/sqlite' },
  datasource: { url: 'file:.threadhost/threadhost.db' },
});
