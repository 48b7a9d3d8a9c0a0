import { createHash } from 'node:crypto';

export type Dice = ReturnType<typeof diceFor>;

/** The same seed gives the same choices. Timing still differs from run to run. */
export function diceFor(seed: string) {
  let throws = 0;
  const below = (limit: number) => createHash('sha256').update(`${seed} ${throws++}`).digest().readUInt32BE() % limit;
  const pick = <Item>(items: readonly Item[]) => items[below(items.length)] as Item;
  const shuffled = <Item>(items: readonly Item[]) => {
    const left = [...items];
    return items.map(() => left.splice(below(left.length), 1)[0] as Item);
  };
  return { below, pick, shuffled };
}
