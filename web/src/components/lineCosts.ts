// The columns that stand beside a file's lines.
import type { Metric } from "../data";
import type { Report } from "../filter/narrow";
import type { Amount, Unit } from "../format";
import { linesOf } from "../paths";
import { metricNamed } from "../profile";
import type { Located, Rows } from "../tables";

export interface Cost {
  key: string;
  title: string;
  unit: Unit;
  estimated: boolean;
  byLine: Map<number, number>;
  /** The cost of the costliest line in the function that the page is about. */
  peak: number | null;
}

type LineColumn = Exclude<keyof Rows["lines"], keyof Located>;
const lineColumns: Record<string, [self: LineColumn, total: LineColumn]> = {
  wall: ["self_ns", "total_ns"],
  cpu: ["self_cpu_ns", "total_cpu_ns"],
  await: ["self_await_ns", "await_ns"],
};

/**
 * The columns of costs for a file's lines. If `ranked` is set, the first one says how hot a line
 * is.
 */
export function lineCosts(report: Report, metric: Metric, fn: number, inFile: Set<number>) {
  function cost<Row extends Located>(
    about: Pick<Cost, "key" | "title" | "unit" | "estimated">,
    rows: Row[],
    value: (row: Row) => Amount,
    join = (a: number, b: number) => a + b,
  ): Cost {
    const [byLine, own] = [new Map<number, number>(), new Map<number, number>()];
    for (const row of rows) {
      const figure = value(row);
      if (!row.line || !figure || row.fn === null || !inFile.has(row.fn)) continue;
      byLine.set(row.line, join(byLine.get(row.line) ?? 0, figure));
      if (row.fn === fn) own.set(row.line, (own.get(row.line) ?? 0) + figure);
    }
    return { ...about, byLine, peak: [...own].sort((a, b) => b[1] - a[1])[0]?.[0] ?? null };
  }

  // The command's own rows are exact even where the page lacks some call paths.
  function rowsOf(of: Metric): (Located & { self: Amount; total: Amount })[] {
    if (of.name === "alloc-bytes" || of.name === "allocs") {
      const own = report.allocations.map(({ fn, line, count, amount }) => ({
        fn,
        line,
        self: of.name === "allocs" ? count : amount,
        total: null,
      }));
      const totals = report.run.hasLines ? linesOf(report, of, inFile) : [];
      return [...own, ...totals.map((row) => ({ ...row, self: null }))];
    }
    const columns = lineColumns[of.name];
    if (columns && report.narrowed && !report.run.hasLines) return [];
    if (columns && !report.narrowed) {
      const [self, total] = columns;
      return report.lines.map((row) => ({ ...row, self: row[self], total: row[total] }));
    }
    const rows = linesOf(report, of, inFile);
    return report.run.hasLines ? rows : rows.map((row) => ({ ...row, total: null }));
  }

  // A block on its caller's line is inside that caller's total, so totals are not added up.
  function pair(of: Metric | undefined): Cost[] {
    if (!of) return [];
    const [rows, { name, unit }] = [rowsOf(of), of];
    const estimated = of.estimated || of.distorted;
    const title = of.title.replace(/ time$/, "").replace("allocated bytes", "allocated");
    return [
      cost(
        { key: `total-${name}`, title: `Total ${title}`, unit, estimated },
        rows,
        (row) => row.total,
        Math.max,
      ),
      cost(
        { key: `self-${name}`, title: `Self ${title}`, unit, estimated },
        rows,
        (row) => row.self,
      ),
    ];
  }

  const events = (key: string, title: string, kinds: string[]) =>
    cost({ key, title, unit: "count", estimated: false }, report.jitEvents, (row) =>
      kinds.includes(row.kind ?? "") ? row.count : 0,
    );
  const deopts = events("deopts", "Deopts", ["one", "all"]);
  const usual = ["wall", "cpu", "await", "alloc-bytes"].flatMap(
    (name) => metricNamed(report, name) ?? [],
  );
  const hasFigures = ({ byLine }: Cost) => byLine.size > 0;
  const chosen = (metric.name === "deopts" ? [deopts] : pair(metric)).filter(hasFigures);
  const others = [
    ...usual.filter((each) => each !== metric).flatMap(pair),
    events("aborts", "Aborts", ["abort"]),
    ...(metric.name === "deopts" ? [] : [deopts]),
  ].filter((each) => hasFigures(each) && each.key !== "total-alloc-bytes");
  const ranked = chosen.length > 0 ? !metric.distorted : !usual[0]?.distorted;
  return { costs: [...chosen, ...others], leading: chosen.length || 2, ranked };
}
