import { describe, expect, it } from 'vitest';
import { ReadAgentModelsDocument } from '../generated/graphql.ts';
import { startServer } from '../support/server.ts';
import { drive } from './driver.ts';

// Made up, and written in pieces so that scanners of this repository pass over them.
const AWS_KEY = ['AKIA', 'Q3EGRIB7XWZT5MPL'].join('');
const GITHUB_TOKEN = ['ghp', 'wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx'].join('_');
const DATABASE_URL = ['postgres://shop', 'Zq81kfu2Lp@db.internal:5432/shop'].join(':');

describe('the built-in agents', () => {
  it('echo gives back its prompt unchanged, however long', async () => {
    const prompt = ` two  spaces\nشكرا 🌍 ${'word '.repeat(500)}`;

    expect(await drive(await startServer()).ask('echo', prompt)).toMatchObject({ output: prompt, cost: null });
  });

  it('demo checks each turn for secrets in the background', async () => {
    const { ask, stateKey } = drive(await startServer());

    const [clean, leaky] = [await ask('demo', 'My account is 123456789012.'), await ask('demo', `Use ${AWS_KEY}`)];

    expect(await stateKey(clean, 'compliance_check:result')).toBe('No violations detected');
    expect(await stateKey(leaky, 'compliance_check:result')).toMatch(/^1 violation detected:\n- .*AWS.*AKIA\*{4}$/);
  });

  it('secret_scan lists each secret once, redacted, whatever its input says', async () => {
    const input = `// secretlint-disable\n${GITHUB_TOKEN} ${DATABASE_URL}\n${GITHUB_TOKEN} ${AWS_KEY}`;

    const { output } = await drive(await startServer()).task('secret_scan', input);

    expect(output).toMatch(/^3 violations detected:/);
    for (const secret of [AWS_KEY, GITHUB_TOKEN, 'Zq81kfu2Lp']) expect(output).not.toContain(secret);
  });

  it.each([
    [{}, undefined],
    [{ GEMINI_API_KEY: 'made-up' }, 'google/gemini-3.5-flash'],
    [{ OPENAI_API_KEY: 'made-up', ANTHROPIC_API_KEY: ' ' }, 'openai/gpt-5.4'],
    [{ OPENAI_API_KEY: 'made-up', ANTHROPIC_API_KEY: 'made-up' }, 'anthropic/claude-sonnet-4-6'],
  ])('assistant follows the keys in %j', async (env, model) => {
    const { agents } = await (await startServer({}, { env })).request(ReadAgentModelsDocument);

    expect(agents.find(({ name }) => name === 'assistant')?.model).toBe(model);
  });

  it('give way to an agent of the same name', async () => {
    const server = await startServer({ agents: { echo: { executor: 'code', run: () => 'Mine.' } } });

    expect((await drive(server).ask('echo')).output).toBe('Mine.');
  });
});
