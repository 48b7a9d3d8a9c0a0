import { describe, expect, it } from 'vitest';
import { createHost } from '../../src/index.ts';
import { serveScriptedAgent } from './scripted-server.ts';
import { openSession } from './session.ts';

const select = (category: string, values: string[]) => ({
  id: `${category}-setting`,
  category,
  currentValue: values[0],
  options: values.map((value) => ({ value })),
});

describe('the options of a spawn', () => {
  it('narrow what the configuration allows, and never widen it', async () => {
    const limited = {
      executor: 'opencode',
      command: process.execPath,
      model: 'local/large',
      allowedModels: ['local/small'],
      permissionMode: 'accept-edits',
      reasoning: 'medium',
      maxTokens: 1000,
      maxTurns: 5,
    } as const;
    const { server } = await serveScriptedAgent({}, { agents: { limited } });
    const choices = [
      ['model', 'local/small', 'local/huge'],
      ['permissionMode', 'PROMPT', 'BYPASS_PERMISSIONS'],
      ['reasoning', 'LOW', 'HIGH'],
      ['maxTokens', 1000, 1001],
      ['maxTurns', 4, 6],
    ] as const;
    for (const [option, narrower, wider] of choices) {
      const spawn = (value: unknown) => server.spawnSession({ agent: 'limited', [option]: value });
      await expect(spawn(narrower)).resolves.toMatchObject({ session: { status: 'OPEN' } });
      await expect(spawn(wider)).rejects.toMatchObject({ code: 'FORBIDDEN', field: expect.arrayContaining([option]) });
    }
  });

  it('hold no environment variables, and none that the executor cannot honour', async () => {
    const { server } = await serveScriptedAgent();
    await expect(server.spawnSession({ agent: 'coder', env: { A: '1' } } as never)).rejects.toThrow(/env/);
    await expect(server.spawnSession({ agent: 'coder', maxTokens: 10 })).rejects.toThrow(/cannot honour "maxTokens"/);
  });

  it('reach an ACP agent that offers them', async () => {
    const env = {
      CAPABILITIES: JSON.stringify({ sessionCapabilities: { systemPrompt: {} } }),
      SETTINGS: JSON.stringify([select('model', ['large', 'small']), select('thought_level', ['high', 'low'])]),
    };
    const { server, heard } = await serveScriptedAgent({ env });
    const session = await openSession(server, 'coder', {
      model: 'local/small',
      systemPrompt: 'Be brief.',
      reasoning: 'LOW',
    });
    expect(await session.turn('Hello.')).toMatchObject({ status: 'COMPLETED', modelId: 'local/small' });
    expect(heard('session/new')[0].params.systemPrompt).toEqual({
      mode: 'append',
      content: [{ type: 'text', text: 'Be brief.' }],
    });
    expect(heard('session/set_config_option').map(({ params }) => params)).toMatchObject([
      { configId: 'model-setting', value: 'small' },
      { configId: 'thought_level-setting', value: 'low' },
    ]);
  });

  it('fail the run by name when an ACP agent does not', async () => {
    const { server, prompts } = await serveScriptedAgent({
      env: { SETTINGS: JSON.stringify([select('model', ['large'])]) },
    });
    const cases = [
      [{ model: 'local/small' }, /local\/small.*It offers: large/],
      [{ systemPrompt: 'Be brief.' }, /system prompt/],
      [{ reasoning: 'LOW' }, /reasoning level low/],
    ] as const;
    for (const [options, message] of cases) {
      expect((await (await openSession(server, 'coder', options)).turn('Hello.')).error?.message).toMatch(message);
    }
    expect(prompts()).toEqual([]);
  });
});

it("refuses a configuration that passes on the server's own settings", async () => {
  const coder = { executor: 'acp' as const, command: 'agent', passEnv: ['THREADHOST_TOKEN'] };
  await expect(createHost({ agents: { coder } })).rejects.toThrow(/agents\.coder\.passEnv/);
});
