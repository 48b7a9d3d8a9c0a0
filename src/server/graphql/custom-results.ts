import { type GraphQLNamedType, type GraphQLObjectType, getNamedType, isAbstractType, isObjectType } from 'graphql';
import type { Library } from '../../in-process.ts';
import { NODE_TYPE_NAMES } from '../../schema/node.ts';
import type { Caller } from '../auth/callers.ts';

/** Null unless the caller may see a record with that id, and it is of the type. */
async function findOfType({ services, viewer }: Caller, type: GraphQLNamedType, id: string): Promise<object | null> {
  // The library names a task by its run's id.
  if (type.name === 'Task') return services.tasks.get(viewer, id);
  const node = await services.graph.node(viewer, id);
  return node && (isAbstractType(type) || NODE_TYPE_NAMES[node.nodeKind] === type.name) ? node : null;
}

const typeOfField = (type: GraphQLObjectType, name: string) => getNamedType(type.getFields()[name]?.type);

/** The product's own fields need the stored record, and a user's resolver has only a copy of it, or its id. */
export function toStored(library: Library, caller: Caller, type: GraphQLNamedType, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || value instanceof Error) return value;
  if (value instanceof Promise) return value.then((settled) => toStored(library, caller, type, settled));
  if (Array.isArray(value)) return value.map((item) => toStored(library, caller, type, item));
  if (isObjectType(type) && /(Connection|Edge)$/.test(type.name)) {
    // A resolver may have filtered or sorted a page, so it is made anew from what it now holds.
    const parts = Object.entries(value).map(([name, part]) => {
      const partType = typeOfField(type, name);
      return [name, partType && name !== 'pageInfo' ? toStored(library, caller, partType, part) : part];
    });
    return Object.fromEntries(parts);
  }
  return library.originalOf(value) ?? ('id' in value ? findOfType(caller, type, String(value.id)) : value);
}
