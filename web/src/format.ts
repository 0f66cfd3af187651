export type Unit = "ns" | "bytes" | "count";

/** A measurement. `null` is one that the runtime could not make. */
export type Amount = number | null;

const scales: Record<Unit, [size: number, suffix: string][]> = {
  ns: [
    [1e9, " s"],
    [1e6, " ms"],
    [1e3, " µs"],
    [1, " ns"],
  ],
  bytes: [
    [1e12, " TB"],
    [1e9, " GB"],
    [1e6, " MB"],
    [1e3, " kB"],
    [1, " B"],
  ],
  count: [[1, ""]],
};

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export function count(value: number): string {
  return whole.format(value);
}

export function amount(value: Amount, unit: Unit): string {
  if (value === null) return "n/a";
  if (value < 0) return `−${amount(-value, unit)}`;
  const scale = scales[unit].find(([size]) => value >= size * 0.9995);
  if (!scale) return "0";
  const [size, suffix] = scale;
  const scaled = value / size;
  return (size === 1 || scaled >= 99.95 ? count(scaled) : scaled.toPrecision(3)) + suffix;
}

export function change(value: Amount, unit: Unit): string {
  return (value !== null && value > 0 ? "+" : "") + amount(value, unit);
}

export function percent(part: number, total: number): string {
  const share = total > 0 ? (100 * part) / total : 0;
  return share > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

export function plural(value: number, noun: string, nouns = `${noun}s`): string {
  return `${count(value)} ${value === 1 ? noun : nouns}`;
}

/** A short place, such as `parser.lua:12`. */
export function place(file: string | null, line: number | null): string {
  if (!file) return "";
  const name = file.slice(file.lastIndexOf("/") + 1) || file;
  return line ? `${name}:${line}` : name;
}
