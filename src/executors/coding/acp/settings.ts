import { splitModelId } from '../../../config/providers.ts';
import type { AgentOptions } from '../../../domain/agent.ts';
import { RunFailure } from '../../../domain/errors.ts';
import type { Setting } from './protocol.ts';

export type Settings = readonly Setting[] | null | undefined;

export interface Wish {
  readonly category: string;
  /** As an error names it. */
  readonly what: string;
  /** The values that would do, the best first. */
  readonly names: readonly string[];
}

/** The model comes first, because the levels of reasoning on offer depend on it. */
export function wishesOf({ model, reasoning }: AgentOptions): Wish[] {
  const wishes: Wish[] = [];
  if (model) wishes.push({ category: 'model', what: `model ${model}`, names: [model, splitModelId(model).modelName] });
  if (reasoning) wishes.push({ category: 'thought_level', what: `reasoning level ${reasoning}`, names: [reasoning] });
  return wishes;
}

/** The change that grants the wish, or null if none is needed. Throws if the agent does not offer it. */
export function changeFor({ category, what, names }: Wish, settings: Settings) {
  const setting = settings?.find((one) => one.category === category);
  const offered = setting?.options?.flat().map(({ value }) => value) ?? [];
  const value = names.find((name) => offered.includes(name));
  if (setting && value) return value === setting.currentValue ? null : { configId: setting.id, value };
  const remedy = setting ? `It offers: ${offered.join(', ')}.` : "Choose it in the agent's own settings.";
  throw new RunFailure('AGENT', `The agent does not offer the ${what}. ${remedy}`);
}

/** Null unless the agent names its model as provider/model. */
export function currentModelId(settings: Settings): string | null {
  const current = settings?.find(({ category }) => category === 'model')?.currentValue;
  return typeof current === 'string' && current.includes('/') ? current : null;
}
