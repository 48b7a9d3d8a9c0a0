import { mergeSchemas } from '@graphql-tools/schema';
import {
  assertValidSchema,
  defaultFieldResolver,
  type GraphQLFieldResolver,
  type GraphQLObjectType,
  type GraphQLSchema,
  getNamedType,
  isCompositeType,
  isObjectType,
} from 'graphql';
import { messageOf, SetupError } from '../../domain/errors.ts';
import type { GraphqlOptions } from '../../graphql-options.ts';
import type { Library } from '../../in-process.ts';
import { publicViewerOf } from '../../public-records.ts';
import { toStored } from './custom-results.ts';
import { type Field, meteredSchema, meterField } from './metered-fields.ts';
import type { OperationContext } from './operation.ts';

type Resolver = GraphQLFieldResolver<unknown, OperationContext>;

export interface ServedSchema {
  readonly schema: GraphQLSchema;
  /** The names of the fields that the configuration adds to the product's own types, or to the root of subscriptions. */
  readonly customFields: ReadonlySet<string>;
}

const builtInFieldsOf = (typeName: string) => {
  const type = meteredSchema.getType(typeName);
  return isObjectType(type) ? type.getFields() : undefined;
};

function merge({ typeDefs = [], resolvers = [] }: GraphqlOptions): GraphQLSchema {
  for (const [typeName, fields] of [resolvers].flat().flatMap(Object.entries)) {
    const taken = Object.keys(fields).find((name) => builtInFieldsOf(typeName)?.[name]);
    if (taken)
      throw new SetupError(`graphql.resolvers: ${typeName}.${taken} is built in. Give your field another name.`);
  }
  try {
    const schema = mergeSchemas({
      schemas: [meteredSchema],
      typeDefs: [typeDefs].flat(),
      resolvers: [resolvers].flat() as never,
      resolverValidationOptions: { requireResolversToMatchSchema: 'error' },
    });
    assertValidSchema(schema);
    return schema;
  } catch (error) {
    throw new SetupError(`graphql.typeDefs or graphql.resolvers: ${messageOf(error)}`);
  }
}

/** Gives a user's resolvers what the library would: copies of records, and a host with the caller's rights. */
function adapt(library: Library, type: GraphQLObjectType, field: Field): void {
  const hasBuiltInParent = builtInFieldsOf(type.name) !== undefined;
  const result = getNamedType(field.type);
  const hasBuiltInResult = isCompositeType(result) && meteredSchema.getType(result.name) != null;

  const withUserContext =
    (resolve: Resolver): Resolver =>
    (parent, args, context, info) => {
      const { operation } = context;
      const { viewer } = operation.caller;
      operation.userContext ??= Object.create(context, {
        viewer: { value: publicViewerOf(viewer), enumerable: true },
        host: { value: library.as(viewer), enumerable: true },
      });
      const isRecord = hasBuiltInParent && info.path.prev !== undefined;
      return resolve(isRecord ? library.toPublic(parent) : parent, args, operation.userContext as never, info);
    };

  const resolve = withUserContext(field.resolve ?? defaultFieldResolver);
  if (field.subscribe) field.subscribe = withUserContext(field.subscribe);
  field.resolve = hasBuiltInResult
    ? (parent, args, context, info) =>
        toStored(library, context.operation.caller, result, resolve(parent, args, context, info))
    : resolve;
}

/** The product's schema with the configuration's `typeDefs` and `resolvers`. Throws a SetupError. */
export function servedSchemaOf(options: GraphqlOptions, library: Library): ServedSchema {
  const customFields = new Set<string>();
  if (!options.typeDefs && !options.resolvers) return { schema: meteredSchema, customFields };

  const schema = merge(options);
  for (const type of Object.values(schema.getTypeMap())) {
    if (!isObjectType(type) || type.name.startsWith('__')) continue;
    const builtIn = builtInFieldsOf(type.name);
    for (const field of Object.values(type.getFields())) {
      if (builtIn?.[field.name]) continue;
      if (builtIn || type === schema.getSubscriptionType()) customFields.add(field.name);
      adapt(library, type, field);
      meterField(field, type === schema.getMutationType());
    }
  }
  return { schema, customFields };
}
