import type { Amount } from "./format";

export function sum<Item>(items: readonly Item[], value: (item: Item) => Amount): number {
  return items.reduce((total, item) => total + (value(item) ?? 0), 0);
}

export function largest<Item>(items: readonly Item[], value: (item: Item) => Amount): number {
  return items.reduce((most, item) => Math.max(most, Math.abs(value(item) ?? 0)), 0);
}

export function groupBy<Item, Key>(items: Iterable<Item>, key: (item: Item) => Key) {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) {
    const group = groups.get(key(item));
    if (group) group.push(item);
    else groups.set(key(item), [item]);
  }
  return groups;
}

export function at(values: ArrayLike<number>, index: number): number {
  return values[index] ?? 0;
}
