import type { CodegenConfig } from '@graphql-codegen/cli';

const plugins = ['typescript-operations', 'typed-document-node'];

const types = {
  useTypeImports: true,
  strictScalars: true,
  scalars: { DateTime: 'string', Decimal: 'string', SafeInt: 'number', JSON: 'unknown' },
};

// Browser code gets its documents as strings, so that no bundle needs the graphql package.
const browser = { ...types, documentMode: 'string', immutableTypes: true };

export default {
  schema: 'schema.graphql',
  generates: {
    'src/client/generated/graphql.ts': { documents: 'src/client/*.graphql', plugins, config: browser },
    'src/client/generated/possible-types.ts': { plugins: ['fragment-matcher'] },
    'src/console/generated/graphql.ts': {
      documents: ['src/console/**/*.graphql', 'src/client/fragments.graphql'],
      plugins,
      config: browser,
    },
    'test/generated/graphql.ts': { documents: 'test/**/*.graphql', plugins, config: types },
  },
  ignoreNoDocuments: true,
} satisfies CodegenConfig;
