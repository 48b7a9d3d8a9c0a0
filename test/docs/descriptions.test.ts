import { parse, printSchema, visit } from 'graphql';
import { expect, it } from 'vitest';
import { schema } from '../../src/schema/index.ts';

it('describes every type, field, argument and enum value of the schema', () => {
  const path: string[] = [];
  const described = new Map<string, boolean>();
  visit(parse(printSchema(schema)), {
    enter(node: any) {
      if (!node.kind.endsWith('Definition') || !node.name) return;
      path.push(node.name.value);
      described.set(path.join('.'), Boolean(node.description?.value.trim()));
    },
    leave(node: any) {
      if (node.kind.endsWith('Definition') && node.name) path.pop();
    },
  });
  expect([...described.keys()]).toEqual(expect.arrayContaining(['Run', 'Run.id', 'Query.run.id', 'RunStatus.FAILED']));
  expect([...described.keys()].filter((name) => !described.get(name))).toEqual([]);
});
