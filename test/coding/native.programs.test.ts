import { rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { requires } from '../support/requirements.ts';
import type { ModelRequest } from '../support/scripted-model.ts';
import { startServer } from '../support/server.ts';
import { claudeCode, codex, openCode, stage } from './programs.ts';
import { hasProcessTable, processesEndIn } from './scene.ts';
import { openSession } from './session.ts';
import { spoiled } from './spoiling.ts';

const timeout = 180_000;

/** Where each provider's request holds the options. */
const NATIVE = [
  {
    ...claudeCode,
    maxTokens: 4000,
    expected: { model: 'claude-sonnet-4-5', max_tokens: 4000, thinking: { budget_tokens: 2048 } },
  },
  { ...codex, maxTokens: undefined, expected: { model: 'gpt-5.5', reasoning: { effort: 'low' } } },
  { ...openCode, maxTokens: 4000, expected: { model: 'large', max_tokens: 4000, reasoning_effort: 'low' } },
];

describe.each(NATIVE)('$name', { timeout }, ({ maxTokens, expected, ...program }) => {
  if (!requires(program.name, program.isInstalled && hasProcessTable)) return;

  it('honours the options of a spawn, and stops at its limits on turns and spend', async () => {
    const { config, willReply, modelRequests } = await stage([program], { permissionMode: 'bypass-permissions' });
    const options = { systemPrompt: 'Speak like a ferryman.', reasoning: 'LOW', maxTokens, maxTurns: 2 } as const;
    const session = await openSession(await startServer(config), program.executor, { ...options, budgetUsd: '1' });

    willReply([program.shell('echo line >> turns.txt')]);
    expect(await session.turn('Loop.')).toMatchObject({ status: 'COMPLETED', truncated: true });
    expect(session.read('turns.txt')).toBe('line\nline\n');
    const [{ system, body }] = modelRequests() as [ModelRequest];
    expect(system).toContain('Speak like a ferryman.');
    expect(body).toMatchObject(expected);

    const dear = { usage: { input: 1000, output: 50_000 } };
    willReply([program.shell('echo first'), dear], [program.shell('touch second.txt')], 'Done.');
    const run = await session.turn('Spend.');
    expect(run).toMatchObject({ status: 'FAILED', error: { code: 'BUDGET_EXCEEDED' } });
    expect(Number(run.cost?.usd)).toBeGreaterThanOrEqual(1.01);
    expect(session.read('second.txt')).toBeNull();
  });
});

describe('from one program to another', { timeout }, () => {
  if (!requires('Claude Code and Codex', claudeCode.isInstalled && codex.isInstalled && hasProcessTable)) return;

  it('hands the conversation and the folder from Claude Code to Codex, and back', async () => {
    const { config, willReply, lastSeen } = await stage([claudeCode, codex], { permissionMode: 'bypass-permissions' });
    const server = await startServer(config);
    const first = await openSession(server, 'claude-code');
    willReply([claudeCode.write(first.path('plan.txt'), 'Plant a quince.')], 'The plan is written.');
    await first.turn('Make a garden plan.');
    await first.close();
    await processesEndIn(first.folder);

    const second = await openSession(server, 'codex', { threadId: first.threadId });
    willReply([codex.shell('cat plan.txt')], 'The tree is planted.');
    const run = await second.turn('Carry it out.');
    expect(run).toMatchObject({ status: 'COMPLETED', modelId: codex.model });
    expect(second.folder).toBe(first.folder);
    expect(lastSeen()).toMatch(/Make a garden plan.*The plan is written.*Carry it out.*Plant a quince/);

    await second.close();
    await first.resume();
    willReply('Good.');
    await first.turn('Check the work.');
    expect(lastSeen().match(/Make a garden plan|The tree is planted/g)).toEqual([
      'Make a garden plan',
      'The tree is planted',
    ]);
  });

  it.each([
    { ...claudeCode, memory: '.claude/projects' },
    { ...codex, memory: '.codex/sessions' },
  ])('tells $name the conversation when its own memory was deleted', async ({ memory, ...program }) => {
    const { config, home, willReply, lastSeen } = await stage([program]);
    const session = await openSession(await startServer(config), program.executor);
    willReply('Noted.');
    await session.turn('Remember the word quince.');
    await session.close();
    await processesEndIn(session.folder);
    rmSync(join(home, memory), { recursive: true });

    await session.resume();
    expect(await session.turn('Which word?')).toMatchObject({ error: null, usage: { inputTokens: 10 } });
    expect(lastSeen()).toMatch(/have not seen.*Remember the word quince/);
  });

  it('resumes a Codex conversation that is longer than the limit on a line', async () => {
    const { config, willReply } = await stage([codex]);
    const server = await startServer({ ...config, coding: { ...config.coding, lineBytes: 50_000 } });
    const session = await openSession(server, 'codex');
    willReply('word '.repeat(4000));
    for (const prompt of ['One.', 'Two.', 'Three.']) await session.turn(prompt);
    await session.close();
    await session.resume();
    expect(await session.turn('Four.')).toMatchObject({ error: null, usage: { inputTokens: 10 } });
  });
});

describe('a model whose tool calls are malformed', { timeout }, () => {
  if (!requires('Claude Code', claudeCode.isInstalled && hasProcessTable)) return;

  it('never hangs Claude Code or gets past REJECT_ALL', async () => {
    const { config, willReply } = await stage([claudeCode], { permissionMode: 'reject-all' });
    const server = await startServer({ ...config, approvals: { expireSeconds: 0.01 } });
    const session = await openSession(server, 'claude-code');
    const calls = [
      claudeCode.write(session.path('a.txt'), 'hello'),
      claudeCode.shell('touch a.txt'),
      claudeCode.question!('Which?', ['one', 'two']),
    ].map(({ tool, input }) => spoiled(input as object).map((input) => ({ tool, input })));

    const property = fc.asyncProperty(fc.tuple(...calls), async (pieces) => {
      willReply(pieces, 'End.');
      const run = await (await session.start('Go.')).end();
      if (run.error) expect(run.error.message).toContain('limits.jsonDepth');
      else expect(run.output).toBe('End.');
      expect(run.toolCalls.map(({ status }) => status)).not.toContain('COMPLETED');
      expect(run.fileChanges).toEqual([]);
    });
    await fc.assert(property, { seed: 3, numRuns: 12, endOnFailure: true });
  });
});
