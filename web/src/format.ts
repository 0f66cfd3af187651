export type Unit = "ns" | "bytes" | "count";

/** A measurement. `null` is one that the runtime could not make. */
export type Amount = number | null;

/** The names of each unit's multiples, each 1000 times the one before, from src/analyze/units.c. */
export type Units = Partial<Record<Unit, string[]>>;
let multiples: Units = {};

export function adoptUnits(units: Units) {
  multiples = units;
}

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export function count(value: number): string {
  return whole.format(value);
}

/** Rounds as the command's printf does, which takes an exact tie to the even digit. */
function fixed(value: number, decimals: number): string {
  const isTie = (value * 2 ** (decimals + 1)) % 2 === 1;
  const scale = 10 ** decimals;
  return (isTie ? (2 * Math.round((value * scale) / 2)) / scale : value).toFixed(decimals);
}

export function amount(value: Amount, unit: Unit): string {
  if (value === null) return "n/a";
  if (value < 0) return `−${amount(-value, unit)}`;
  const names = multiples[unit];
  if (!names || (value === 0 && unit === "ns")) return count(value);
  let [scaled, step] = [value, 0];
  for (; scaled >= 999.5 && step + 1 < names.length; step++) scaled /= 1000;
  const decimals = step === 0 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
  return `${fixed(scaled, decimals)} ${names[step] ?? ""}`;
}

export function change(value: Amount, unit: Unit): string {
  return (value !== null && value > 0 ? "+" : "") + amount(value, unit);
}

export function percent(part: number, total: number): string {
  const share = total > 0 ? (100 * part) / total : 0;
  return share > 0 && share < 0.05 ? "<0.1%" : `${fixed(share, 1)}%`;
}

export function plural(value: number, noun: string, nouns = `${noun}s`): string {
  return `${count(value)} ${value === 1 ? noun : nouns}`;
}
