import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Command } from 'commander';
import ts from 'typescript';
import { z } from 'zod';
import { createProgram } from '../../src/cli/program.ts';
import { configSchema } from '../../src/config/schema.ts';
import type { Host } from '../../src/index.ts';

// Each function lists names that users come to rely on, one a line.

const ROOT = new URL('../../', import.meta.url);

const manifest = JSON.parse(readFileSync(new URL('package.json', ROOT), 'utf8'));

/** Each entry point, and the values and types that it exports. */
export function listExports(): string[] {
  const entries = Object.entries<string>(manifest.exports).map(([path, target]) => ({
    name: path.replace('.', manifest.name),
    file: target.endsWith('.js') && fileURLToPath(new URL(target.replace('dist', 'src').replace(/js$/, 'ts'), ROOT)),
  }));
  const options = { module: ts.ModuleKind.NodeNext, allowImportingTsExtensions: true, noLib: true, types: [] };
  const program = ts.createProgram(
    entries.flatMap(({ file }) => file || []),
    options,
  );
  const checker = program.getTypeChecker();
  return entries.flatMap(({ name, file }) => {
    const exported = file ? checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)!)!) : [];
    return [name, ...exported.map((symbol) => `${name} ${symbol.name}`)];
  });
}

export const listHost = (host: Host): string[] =>
  Object.entries(host).flatMap(([name, member]) =>
    typeof member === 'object' ? Object.keys(member).map((method) => `${name}.${method}`) : name,
  );

export function listFlags(command: Command = createProgram(), path = command.name()): string[] {
  const flags = command.options.flatMap(({ short, long }) => [short ?? [], long ?? []].flat());
  return [
    path,
    ...flags.map((flag) => `${path} ${flag}`),
    ...command.commands.flatMap((child) => listFlags(child, `${path} ${child.name()}`)),
  ];
}

/** Each key, and each word that a key takes. A key of one executor or provider type is listed under that type. */
export function listConfigKeys(): string[] {
  const root: any = z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' });
  function walk(node: any, path: string, refs: string[]): string[] {
    if (typeof node !== 'object') return [];
    if (node.$ref) {
      return refs.includes(node.$ref) ? [] : walk(root.$defs[node.$ref.split('/').at(-1)], path, [...refs, node.$ref]);
    }
    const kind = node.properties?.executor ?? node.properties?.type;
    const parents = (kind?.enum ?? (kind?.const ? [kind.const] : null))?.map((word: string) => `${path}(${word})`) ?? [
      path,
    ];
    const keys = parents.flatMap((parent: string) =>
      Object.entries(node.properties ?? {}).flatMap(([key, value]) => {
        const name = parent ? `${parent}.${key}` : key;
        return [name, ...(value === kind ? [] : walk(value, name, refs))];
      }),
    );
    return [
      ...keys,
      ...(node.enum ?? []).map((word: string) => `${path} = ${word}`),
      ...[node.anyOf, node.oneOf, node.allOf].flatMap((forms = []) =>
        forms.flatMap((form: any) => walk(form, path, refs)),
      ),
      ...walk(node.items, `${path}[]`, refs),
      ...walk(node.additionalProperties, `${path}.*`, refs),
    ];
  }
  return walk(root, '', []);
}

export const listMetrics = (text: string): string[] => text.match(/(?<=^# TYPE )threadhost_.*/gm) ?? [];
