import type { TestProject } from 'vitest/node';
import { startPostgres } from './postgres-cluster.ts';

/** One server for the whole project. Tests that crash PostgreSQL start their own, so this one need not sync. */
export default async function setUp(project: TestProject) {
  const cluster = await startPostgres({ fsync: 'off', full_page_writes: 'off' });
  project.provide('postgresUrl', cluster.url);
  return cluster.remove;
}
