const atLeast = (bound) => ({ target: `>= ${bound}`, holds: (value) => value >= bound });
const atMost = (bound) => ({ target: `<= ${bound}`, holds: (value) => value <= bound });

const rate = ({ concurrent }) => concurrent.runsPerSecond;
const fasterPeer = ({ langgraph, mastra }) => Math.max(rate(langgraph), rate(mastra));

/** The better peer's figure over Threadhost's, for a figure where less is better. */
const leadOverPeer = (read) => (all) => Math.min(read(all.langgraph), read(all.mastra)) / read(all.threadhost);

const TARGETS = [
  ['Runs a second, times the faster peer', atLeast(12), (all) => rate(all.threadhost) / fasterPeer(all)],
  ['  times the earlier release', atLeast(0.95), (all) => rate(all.threadhost) / rate(all.released)],
  ['  the same, with the two alternating', atLeast(0.95), ({ alternating }) => alternating.share],
  ['The same through the AI SDK', atLeast(3), (all) => rate(all.aiSdk) / fasterPeer(all)],
  ['The same on PostgreSQL', atLeast(2), (all) => all.postgres.all.runsPerSecond / fasterPeer(all)],
  ['  with one worker process', atLeast(2), (all) => all.postgres.oneWorker.runsPerSecond / fasterPeer(all)],
  ['  with two', atLeast(2), (all) => all.postgres.twoWorkers.runsPerSecond / fasterPeer(all)],
  [
    "Runs a second in Anthropic's format, share of the OpenAI-compatible one",
    atLeast(0.7),
    ({ formats }) => formats.anthropic.share,
  ],
  ["  in OpenAI's Responses", atLeast(0.7), ({ formats }) => formats.openai.share],
  ['Input tokens read from the prompt cache, worst format', atLeast(0.9), ({ promptCache }) => promptCache.worstShare],
  [
    'Runs a second on PostgreSQL, share of SQLite',
    atLeast(0.6),
    (all) => all.postgres.all.runsPerSecond / rate(all.threadhost),
  ],
  [
    'First token on PostgreSQL, times SQLite',
    atMost(2.5),
    (all) => all.postgres.all.firstTokenMs.p50 / all.threadhost.single.firstTokenMs.p50,
  ],
  ['First token p50, lead over the better peer', atLeast(6), leadOverPeer(({ single }) => single.firstTokenMs.p50)],
  ['First token p95, lead', atLeast(2), leadOverPeer(({ single }) => single.firstTokenMs.p95)],
  ['Turn 200, lead', atLeast(10), leadOverPeer(({ long }) => long.lastTurnMs)],
  ['Start-up, lead', atLeast(1.6), leadOverPeer(({ startupMs }) => startupMs)],
  ['Idle memory, lead', atLeast(1.2), leadOverPeer(({ idleRssMiB }) => idleRssMiB)],
  ['Memory after the load, lead', atLeast(1.1), leadOverPeer(({ concurrent }) => concurrent.rssMiB)],
  ['Memory in the soak, minute 10 over minute 2', atMost(1.1), ({ soak }) => soak.rssMiB[9] / soak.rssMiB[1]],
  ['Stored MB after 200 turns', atMost(1.5), ({ threadhost }) => threadhost.long.diskBytes / 1e6],
  ['Stored bytes, for ten times the turns', atMost(11), ({ storage }) => storage.bytesRatio],
  ['Reading the state, turn 2,000 over turn 20', atMost(2), ({ storage }) => storage.stateReadRatio],
  ['Fan-out CPU, times raw ws', atMost(3), ({ fanOut }) => fanOut.ratio],
  ["A tenant's p99 beside a hostile user, times alone", atMost(5), ({ neighbours }) => neighbours.p99Ratio],
  ['An idle subscription, kB', atMost(30), ({ idle }) => idle.kilobytesEach],
  ['Paced streams held at a p99 under 250 ms', atLeast(500), ({ paced }) => paced.mostHeld],
  ['  times the earlier release', atLeast(2), (all) => all.paced.mostHeld / all.releasedPaced.mostHeld],
  ['Ten files of 20 MiB at once, MiB of memory', atMost(50), ({ attachments }) => attachments.sqlite.growthMiB],
  ['  on PostgreSQL', atMost(50), ({ attachments }) => attachments.postgres.growthMiB],
  [
    "A task's result, share of the first token",
    atMost(1),
    (all) => all.tasks.resultMs.p50 / all.threadhost.single.firstTokenMs.p50,
  ],
  ['Replay, for ten times the events', atMost(11), ({ replay }) => replay.wholeMs / replay.tenthMs],
  ['Live streams during it, p99 ms', atMost(250), ({ replay }) => replay.liveDelayMs.p99],
  [
    'CPU for ten times the size, worst case',
    atMost(11),
    ({ sizes }) => Math.max(...Object.values(sizes).map(({ cpuRatio }) => cpuRatio)),
  ],
  ['An edit under dev, ms more than one start', atMost(500), ({ reload }) => reload.reloadMs - reload.startMs],
  ["A killed worker's task, seconds", atMost(20), ({ failover }) => failover.worstTakeoverMs / 1000],
  ['A cancel across processes, p99 ms', atMost(1000), ({ failover }) => failover.cancelMs.p99],
  ['A page of a million runs, times ten thousand', atMost(3), ({ ledger }) => ledger.worstPageRatio],
  ['Their counts, tokens and cost, the same', atMost(3), ({ ledger }) => ledger.worstSumRatio],
  ...['sqlite', 'postgres'].flatMap((store) => [
    [
      `A rare word in a million messages, times ten thousand, ${store}`,
      atMost(3),
      ({ search }) => search[store].rareWord.ratio,
    ],
    ["  and one owner's common word", atMost(3), ({ search }) => search[store].ownersCommonWord.ratio],
    [
      `100,000 idle schedules, percent of a core, ${store}`,
      atMost(0.2),
      ({ schedules }) => schedules[store].percentOfCore.added,
    ],
  ]),
];

const NOT_RUN = Symbol('not run');

/** A target whose workloads were not run is left out. */
export function judge(results) {
  const all = new Proxy(results, {
    get(_, name) {
      if (name in results) return results[name];
      throw NOT_RUN;
    },
  });
  return TARGETS.flatMap(([measure, { target, holds }, read]) => {
    try {
      const value = read(all);
      return { measure, value: Number(value.toPrecision(3)), target, met: holds(value) };
    } catch (error) {
      if (error === NOT_RUN) return [];
      throw error;
    }
  });
}
