import {
  type DocumentNode,
  type ExecutionArgs,
  type GraphQLType,
  getNullableType,
  getOperationAST,
  isEnumType,
  isInputObjectType,
  isListType,
  Kind,
  type OperationDefinitionNode,
  type SelectionSetNode,
  typeFromAST,
  valueFromASTUntyped,
  visit,
} from 'graphql';
import type { Limits } from '../../config/limits.ts';
import { overLimit, requestError } from '../errors.ts';
import { createPlainText, type PlainText } from './plain-events.ts';
import { queryCost } from './query-cost.ts';

const MAX_WORD_LENGTH = 200;

/** What is worked out once for an operation of a valid document. */
export interface Plan {
  /** Differs between any two plans. */
  readonly id: number;
  readonly definition: OperationDefinitionNode;
  /** The variables that shape a subscription's results, as opposed to those that only choose its events. */
  readonly shapingVariables: readonly string[];
  /** Its document names a field that the configuration added. */
  readonly hasCustomField: boolean;
  /** Its cost with the largest pages that variables could ask for. */
  readonly worstCost: number;
  readonly plainText: PlainText | undefined;
  /** Filled as its fields are first resolved. */
  readonly selectionBytes: Map<SelectionSetNode, number>;
}

export function definitionOf(
  document: DocumentNode,
  operationName: string | null | undefined,
): OperationDefinitionNode {
  const definition = getOperationAST(document, operationName || undefined);
  if (definition) return definition;
  throw requestError('OPERATION_RESOLUTION_FAILURE', 'Give the operationName of one operation in the document.');
}

function variableValue({ definition }: Plan, { variableValues }: ExecutionArgs, name: string): unknown {
  if (variableValues && Object.hasOwn(variableValues, name)) return variableValues[name];
  const preset = definition.variableDefinitions?.find(({ variable }) => variable.name.value === name)?.defaultValue;
  return preset && valueFromASTUntyped(preset);
}

function hasLongWord(wrapped: GraphQLType | undefined, value: unknown): boolean {
  const type = getNullableType(wrapped);
  if (isEnumType(type)) return typeof value === 'string' && value.length > MAX_WORD_LENGTH;
  if (isListType(type)) return (Array.isArray(value) ? value : [value]).some((item) => hasLongWord(type.ofType, item));
  if (!isInputObjectType(type) || typeof value !== 'object' || value === null) return false;
  const fields = type.getFields();
  return Object.entries(value).some(
    ([key, item]) => key.length > MAX_WORD_LENGTH || hasLongWord(fields[key]?.type, item),
  );
}

/** graphql-js answers an unknown word with similar ones, and looking for those takes 30 times the word's memory. */
export function checkWordLengths({ definition }: Plan, { schema, variableValues }: ExecutionArgs): void {
  for (const { variable, type } of definition.variableDefinitions ?? []) {
    const name = variable.name.value;
    if (!hasLongWord(typeFromAST(schema, type), variableValues?.[name])) continue;
    throw requestError(
      'BAD_REQUEST',
      `A key or an enum value in "$${name}" is longer than ${MAX_WORD_LENGTH} characters.`,
    );
  }
}

/** Plans each operation once. The result throws when an operation is over `limits.queryCost`. */
export function createPlanner(limits: Limits, customFields: ReadonlySet<string>): (args: ExecutionArgs) => Plan {
  const plans = new WeakMap<OperationDefinitionNode, Plan>();
  const maxPageSize = limits.pageSize;
  let lastId = 0;

  function planAnew({ schema, document }: ExecutionArgs, definition: OperationDefinitionNode): Plan {
    const { selections } = definition.selectionSet;
    const rootArguments = new Set(selections.flatMap((node) => (node.kind === Kind.FIELD && node.arguments) || []));
    const shaping = new Set<string>();
    let hasCustomField = false;
    visit(document, {
      VariableDefinition: () => false,
      Argument: (node) => (rootArguments.has(node) ? false : undefined),
      Variable: (node) => void shaping.add(node.name.value),
      Field(node) {
        hasCustomField ||= customFields.has(node.name.value);
      },
    });
    const worstCost = queryCost({
      schema,
      document,
      operation: definition,
      maxPageSize,
      variableValue: () => maxPageSize,
    });
    return {
      id: ++lastId,
      definition,
      shapingVariables: [...shaping],
      hasCustomField,
      worstCost,
      plainText: createPlainText(schema, document, definition, limits.replyBytes),
      selectionBytes: new Map(),
    };
  }

  return (args) => {
    const { schema, document, operationName } = args;
    const definition = definitionOf(document, operationName);
    const plan = plans.get(definition) ?? planAnew(args, definition);
    plans.set(definition, plan);
    if (plan.worstCost <= limits.queryCost) return plan;

    const question = { schema, document, operation: definition, maxPageSize };
    const cost = queryCost({ ...question, variableValue: (name) => variableValue(plan, args, name) });
    if (cost <= limits.queryCost) return plan;
    throw overLimit(limits, 'queryCost', `The query could return ${cost} fields, so ask for smaller pages`);
  };
}
