// Counters, histograms and freed objects under a filter. They have only a process and a time.
import { at, groupBy, sum } from "../numbers";
import type { Rows, Tables } from "../tables";
import type { Report } from "./narrow";
import { sumByOwner } from "./pieces";

function talliesOf({ tallies, pieces, filter }: Report, kind: Rows["tallies"]["kind"]) {
  const stretch = { ...filter, states: null, hideStartup: false };
  const sums = (name: string) => sumByOwner(pieces.tallies, name, stretch, tallies.length);
  const [counts, bytes] = [sums("count"), sums("bytes")];
  const rows = tallies.flatMap((row, index) =>
    row.kind === kind && (filter.process === null || row.process === filter.process)
      ? [{ ...row, count: at(counts.byOwner, index), bytes: at(bytes.byOwner, index) }]
      : [],
  );
  return { rows, estimated: counts.estimated };
}

export function countersOf(
  report: Report,
): Pick<Tables, "counters" | "histograms"> & { estimated: boolean } {
  if (!report.narrowed) return { ...report, estimated: false };
  const { rows, estimated } = talliesOf(report, "counter");
  const counted = groupBy(rows, ({ which }) => which);
  const buckets = groupBy(talliesOf(report, "bucket").rows, (row) => `${row.which} ${row.label}`);
  const total = (parts: typeof rows = []) => sum(parts, ({ count }) => count);
  return {
    counters: report.counters.map((row, index) => ({ ...row, value: total(counted.get(index)) })),
    histograms: report.histograms.map((row) => ({
      ...row,
      count: total(buckets.get(`${row.low} ${row.name}`)),
    })),
    estimated,
  };
}

export function agesOf(report: Report): Pick<Tables, "ages"> & { estimated: boolean } {
  if (!report.narrowed) return { ages: report.ages, estimated: false };
  const { rows, estimated } = talliesOf(report, "free");
  const freed = rows.filter(({ count }) => count > 0);
  const ages = [...groupBy(freed, ({ label }) => label ?? "")].map(([type, own]) => {
    const aged = (age: string) =>
      own.some(({ which }) => which !== null)
        ? sum(own, ({ which, count }) => (which === age ? count : 0))
        : null;
    return {
      type,
      young: aged("young"),
      survivor: aged("survivor"),
      old: aged("old"),
      count: sum(own, ({ count }) => count),
      bytes: sum(own, ({ bytes }) => bytes),
    };
  });
  return { ages, estimated };
}
