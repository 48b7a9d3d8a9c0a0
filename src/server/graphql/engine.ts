import {
  createSourceEventStream,
  type ExecutionArgs,
  type ExecutionResult,
  execute,
  GraphQLError,
  specifiedRules,
  validate,
} from 'graphql';
import type { Plugin } from 'graphql-yoga';
import type { Limits } from '../../config/limits.ts';
import { requestError, stopping } from '../errors.ts';
import type { Activity } from '../gateway.ts';
import type { Quotas } from '../limits/quotas.ts';
import type { ServedSchema } from './custom-fields.ts';
import { Documents } from './documents.ts';
import { LARGE_REQUEST_BYTES, type Operation, type OperationContext } from './operation.ts';
import { checkWordLengths, createPlanner, definitionOf, type Plan } from './plans.ts';

/** Each of these errors quotes the whole variable. */
const EXECUTION_OPTIONS = { maxCoercionErrors: 3 };
/** Reading a request, signing in and answering. */
const OPERATION_MS = 0.3;
/** Each event coerces the variables and collects the fields again. */
const DOCUMENT_BYTES_PER_MS = 1_000_000;

const operationOf = ({ contextValue }: ExecutionArgs): Operation => (contextValue as OperationContext).operation;

function timed<Result>({ meter }: Operation, work: () => Result): Result {
  const startedAt = performance.now();
  try {
    return work();
  } finally {
    meter.spend(performance.now() - startedAt);
  }
}

/** A result that went over a limit is only part built, so it is replaced whole. */
function executeMetered(args: ExecutionArgs): ExecutionResult | Promise<ExecutionResult> {
  const { meter } = operationOf(args);
  const check = (result: ExecutionResult): ExecutionResult => {
    const { failure } = meter;
    return failure
      ? { data: null, errors: [new GraphQLError(failure.message, { extensions: failure.extensions })] }
      : result;
  };
  const result = execute({ ...args, operationName: args.operationName || undefined, options: EXECUTION_OPTIONS });
  return 'then' in result ? Promise.resolve(result).then(check) : check(result);
}

export interface EngineParts extends ServedSchema {
  readonly limits: Limits;
  readonly quotas: Quotas;
  readonly activity: Activity;
  readonly hasPlugins: boolean;
}

/** Gives Yoga's pipeline its four functions: graphql-js's own, with this server's caches and limits. */
export function useEngine({
  limits,
  quotas,
  activity,
  customFields,
  hasPlugins,
}: EngineParts): Plugin<OperationContext> {
  const documents = new Documents(limits);
  const planOf = createPlanner(limits, customFields);

  /** Throws when the operation is over a limit. */
  function admit(args: ExecutionArgs): Plan {
    const operation = operationOf(args);
    if (activity.isStopped) throw stopping();
    if (operation.hasEnded) throw requestError('BAD_REQUEST', 'The client has left.');
    const plan = planOf(args);
    if (operation.request.bytes > LARGE_REQUEST_BYTES) checkWordLengths(plan, args);
    operation.onEnd(operation.caller.allowance.holdShared(args.document, documents.bytesOf(args.document)));
    operation.selectionBytes = plan.selectionBytes;
    activity.started[plan.definition.operation]++;
    return plan;
  }

  function executeOnce(args: ExecutionArgs): Promise<ExecutionResult> {
    admit(args);
    const execution = activity.track(executeMetered(args));
    operationOf(args).execution = execution;
    return execution;
  }

  async function subscribe(args: ExecutionArgs): Promise<ExecutionResult | AsyncIterableIterator<ExecutionResult>> {
    const plan = admit(args);
    const operation = operationOf(args);
    const { caller, meter } = operation;
    operation.onEnd(quotas.admitSubscription(caller));
    activity.subscriptions++;
    operation.onEnd(() => activity.subscriptions--);

    const opened = await createSourceEventStream({
      ...args,
      operationName: args.operationName || undefined,
      options: EXECUTION_OPTIONS,
    });
    if (!(Symbol.asyncIterator in opened)) return opened;
    const events = opened[Symbol.asyncIterator]();
    // Nobody is left to hear that closing failed.
    operation.onEnd(() => void events.return?.().catch(() => {}));

    const eventMs = (operation.request.bytes + documents.bytesOf(args.document)) / DOCUMENT_BYTES_PER_MS;
    const executeEvent = (rootValue: unknown) => {
      meter.spend(eventMs);
      return executeMetered({ ...args, rootValue });
    };
    if (!hasPlugins && !plan.hasCustomField) {
      const shaping = plan.shapingVariables.map((name) => ({ value: args.variableValues?.[name] }));
      operation.source = {
        events,
        plainText: plan.plainText,
        execute: executeEvent,
        kind: `${plan.id}${caller.rights}${JSON.stringify(shaping)}`,
      };
    }
    return {
      async next() {
        const step = await events.next();
        return step.done ? step : { done: false, value: await executeEvent(step.value) };
      },
      return: async () => (await events.return?.()) ?? { done: true, value: undefined },
      [Symbol.asyncIterator]() {
        return this;
      },
    } as AsyncIterableIterator<ExecutionResult>;
  }

  return {
    onParams({ params, context }) {
      if (typeof (params?.operationName ?? '') !== 'string') {
        throw requestError('BAD_REQUEST', 'The operationName must be a string.', 400);
      }
      const { meter } = (context as unknown as OperationContext).operation;
      meter.spend(OPERATION_MS);
      return meter.turn();
    },
    onParse({ setParseFn, context }) {
      const { operation, params } = context as OperationContext & { params: { operationName?: string } };
      setParseFn((source) => {
        const document = timed(operation, () => documents.parse(typeof source === 'string' ? source : source.body));
        // Yoga would refuse these next, with no word on what to do.
        definitionOf(document, params.operationName);
        return document;
      });
    },
    onValidate({ setValidationFn, context }) {
      const { operation } = context as OperationContext;
      setValidationFn((schema, document, rules = []) => {
        const errors = timed(operation, () =>
          documents.validate(schema, document, operation.caller.viewer.scope === 'CHAT'),
        );
        if (errors.length > 0 || !hasPlugins) return errors;
        // A plugin's rules may depend on the request, so their outcome is not cached.
        const added = rules.filter((rule: never) => !specifiedRules.includes(rule));
        return added.length === 0 ? errors : validate(schema, document, added);
      });
    },
    onExecute: ({ setExecuteFn }) => setExecuteFn(executeOnce),
    onSubscribe: ({ setSubscribeFn }) => setSubscribeFn(subscribe),
  };
}
