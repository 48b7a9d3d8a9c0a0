import type { DocumentTypeDecoration } from '@graphql-typed-document-node/core';

/** An operation's text: a plain string, or a typed one from GraphQL Code Generator's `documentMode: 'string'`. */
export type Document<Data, Variables> =
  string | (DocumentTypeDecoration<Data, Variables> & { readonly length: number });
