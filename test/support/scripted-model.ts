import { onTestFinished } from 'vitest';
import type { Script } from './scripted-model/script.ts';
import { listenAsModel } from './scripted-model/server.ts';

export * from './scripted-model/script.ts';
export { listenAsModel, type ScriptedModel } from './scripted-model/server.ts';

/** A model on 127.0.0.1 that follows the script in every provider's format, until the test ends. */
export async function startScriptedModel(script: Script = () => 'Hello.') {
  const model = await listenAsModel(script);
  onTestFinished(() => model.close());
  return model;
}
