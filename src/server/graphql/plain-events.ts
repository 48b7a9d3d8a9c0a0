import {
  type DocumentNode,
  doTypesOverlap,
  type FieldNode,
  type FragmentDefinitionNode,
  type GraphQLCompositeType,
  type GraphQLObjectType,
  type GraphQLSchema,
  getNamedType,
  getNullableType,
  isLeafType,
  Kind,
  type OperationDefinitionNode,
  type SelectionSetNode,
} from 'graphql';
import type { ThreadEvent } from '../../domain/events.ts';
import { weightOf } from '../../domain/json.ts';
import { EVENT_TYPE_NAMES } from '../../schema/event/type.ts';

// Most events are streamed text, of which a subscriber selects a few scalars. Executing the whole operation again for
// each costs several times as much as copying those out.

/** An event's result as JSON text, or undefined if the operation has to be executed for it. */
export type PlainText = (event: unknown) => string | undefined;

interface PlainField {
  /** Its response key as JSON, with the colon. */
  readonly label: string;
  valueIn(event: ThreadEvent): unknown;
}

const EVENT_ROOTS = new Set(['ThreadEvent', ...Object.values(EVENT_TYPE_NAMES)]);
/** A larger result is executed, so that it is stopped at a limit while it is being built. */
const MAX_BYTES = 64 * 1024;
/** An escape in JSON is this long. */
const WORST_GROWTH = 6;

const keyOf = ({ alias, name }: FieldNode): string => (alias ?? name).value;

/** The fields that apply to the type, by their response keys. Null if a directive has a say in them. */
function selectedOf(schema: GraphQLSchema, document: DocumentNode, root: SelectionSetNode, type: GraphQLObjectType) {
  const unvisited = new Map<string, FragmentDefinitionNode>();
  for (const node of document.definitions)
    if (node.kind === Kind.FRAGMENT_DEFINITION) unvisited.set(node.name.value, node);
  const fields = new Map<string, FieldNode>();

  const collect = ({ selections }: SelectionSetNode): boolean =>
    selections.every((node) => {
      if (node.directives?.length) return false;
      if (node.kind === Kind.FIELD) return fields.set(keyOf(node), node);
      const fragment = node.kind === Kind.INLINE_FRAGMENT ? node : unvisited.get(node.name.value);
      if (node.kind === Kind.FRAGMENT_SPREAD) unvisited.delete(node.name.value);
      const condition = fragment?.typeCondition && schema.getType(fragment.typeCondition.name.value);
      const applies = fragment && (!condition || doTypesOverlap(schema, condition as GraphQLCompositeType, type));
      return !applies || collect(fragment.selectionSet);
    });
  return collect(root) ? [...fields.values()] : null;
}

/** Null unless the field only shows a property of the event. */
function toPlainField(type: GraphQLObjectType, node: FieldNode): PlainField | null {
  const label = `${JSON.stringify(keyOf(node))}:`;
  if (node.name.value === '__typename') return { label, valueIn: () => type.name };
  const field = type.getFields()[node.name.value];
  const property = field?.extensions.pothosExposedField as keyof ThreadEvent | undefined;
  const leaf = getNullableType(field?.type);
  if (!property || !isLeafType(leaf)) return null;
  return { label, valueIn: (event) => (event[property] == null ? null : leaf.serialize(event[property])) };
}

/** Undefined if they are too large or a scalar refuses its value. Executing then gives the proper error. */
function membersOf(event: ThreadEvent, fields: readonly PlainField[], maxWeight: number): string | undefined {
  let weight = 0;
  let members = '';
  try {
    for (const { label, valueIn } of fields) {
      const value = valueIn(event);
      weight += label.length + weightOf(value);
      if (weight > maxWeight) return undefined;
      members += `${members && ','}${label}${JSON.stringify(value)}`;
    }
    return members;
  } catch {
    return undefined;
  }
}

/** Undefined for an operation that is no subscription to a thread's events. */
export function createPlainText(
  schema: GraphQLSchema,
  document: DocumentNode,
  { operation, selectionSet }: OperationDefinitionNode,
  replyBytes: number,
): PlainText | undefined {
  const [root, ...others] = selectionSet.selections;
  if (operation !== 'subscription' || root?.kind !== Kind.FIELD || others.length > 0) return undefined;
  const rootType = getNamedType(schema.getSubscriptionType()?.getFields()[root.name.value]?.type);
  if (!root.selectionSet || root.directives?.length || !EVENT_ROOTS.has(rootType?.name ?? '')) return undefined;
  const opening = `{"data":{${JSON.stringify(keyOf(root))}:{`;
  const maxWeight = Math.min(MAX_BYTES, replyBytes) / WORST_GROWTH - opening.length;

  const fieldsOf = (kind: ThreadEvent['type']): PlainField[] | null => {
    const type = schema.getType(EVENT_TYPE_NAMES[kind]) as GraphQLObjectType;
    const selected = selectedOf(schema, document, root.selectionSet as SelectionSetNode, type);
    const fields = selected?.map((node) => toPlainField(type, node));
    return fields?.every((field) => field !== null) ? fields : null;
  };
  const known: { [Type in ThreadEvent['type']]?: PlainField[] | null } = {};

  return (given) => {
    const event = given as ThreadEvent;
    if (known[event.type] === undefined) known[event.type] = fieldsOf(event.type);
    const fields = known[event.type];
    const members = fields ? membersOf(event, fields, maxWeight) : undefined;
    return members === undefined ? undefined : `${opening}${members}}}}`;
  };
}
