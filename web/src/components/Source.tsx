import { useLayoutEffect, useRef } from "preact/hooks";
import { amount, type Amount, type Unit } from "../format";
import { largest } from "../numbers";
import { metricNamed, useReport, type Fn } from "../profile";
import { useRoute } from "../route";
import type { Located } from "../tables";
import { Card } from "./figures";
import { field, Table } from "./Table";

interface Cost {
  key: string;
  title: string;
  unit: Unit;
  byLine: Map<number, number>;
}

/** How many lines to show on each side of the chosen one. */
const reach = 1500;

function useCosts(inFile: Set<number>): Cost[] {
  const report = useReport();
  function cost<Row extends Located>(rows: Row[], value: (row: Row) => Amount) {
    const byLine = new Map<number, number>();
    for (const row of rows) {
      const figure = value(row);
      if (row.line && figure && row.fn !== null && inFile.has(row.fn)) {
        byLine.set(row.line, (byLine.get(row.line) ?? 0) + figure);
      }
    }
    return byLine;
  }
  const events = (...kinds: string[]) =>
    cost(report.jitEvents, ({ kind, count }) => (kinds.includes(kind) ? count : 0));

  // Without sampled lines, a function's time stands at its first line.
  const wall = metricNamed(report, "wall");
  const definitions = [...inFile].map((id) => {
    const fn = report.byId.get(id);
    return { fn: id, line: fn ? fn.line || 1 : null, self_ns: fn && wall?.functionSelf[fn.index] };
  });
  const times = report.lines.length > 0 ? report.lines : definitions;
  const costs: Cost[] = [
    {
      key: "self_ns",
      title: report.lines.length > 0 ? "Time" : "Function's time",
      unit: "ns",
      byLine: cost<(typeof definitions)[number] | (typeof report.lines)[number]>(
        times,
        ({ self_ns }) => self_ns ?? null,
      ),
    },
    {
      key: "bytes",
      title: "Allocated",
      unit: "bytes",
      byLine: cost(report.allocations, ({ bytes }) => bytes),
    },
    { key: "aborts", title: "Aborts", unit: "count", byLine: events("abort") },
    { key: "deopts", title: "Deopts", unit: "count", byLine: events("one", "all") },
  ];
  return costs.filter(({ byLine }) => byLine.size > 0);
}

function Listing({ text, costs, chosen }: { text: string; costs: Cost[]; chosen: number }) {
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const row = holder.current?.querySelector<HTMLElement>(".chosen");
    holder.current?.scrollTo(0, (row?.offsetTop ?? 0) - 110);
  }, [text, chosen]);

  const first = Math.max(1, chosen - reach);
  const lines = text
    .replace(/^\uFEFF|\r?\n$/g, "")
    .split(/\r?\n/)
    .slice(first - 1, chosen + reach);
  const peaks = costs.map(({ byLine }) => largest([...byLine.values()], (value) => value));
  const heat = (line: number) =>
    Math.max(0, ...costs.map(({ byLine }, i) => (byLine.get(line) ?? 0) / (peaks[i] ?? 1)));
  return (
    <div class="source" ref={holder} tabIndex={0} role="region" aria-label="Source">
      <table id="source">
        <thead>
          <tr>
            {costs.map(({ title }) => (
              <th class="figure">{title}</th>
            ))}
            <th class="figure">Line</th>
            <th />
          </tr>
        </thead>
        <tbody>
          {lines.map((line, index) => {
            const number = first + index;
            return (
              <tr class={number === chosen ? "chosen" : ""}>
                {costs.map(({ key, unit, byLine }) => {
                  const value = byLine.get(number);
                  return (
                    <td class="figure" data-column={key} data-value={value ?? 0}>
                      {value ? amount(value, unit) : ""}
                    </td>
                  );
                })}
                <td class="figure faint" data-column="line" data-value={number}>
                  {number}
                </td>
                <td class="text" style={{ "--hot": `${45 * heat(number)}%` }}>
                  {line}
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

/** The function's file with the costs of its lines, or the costs alone where it has no text. */
export function Source({ fn }: { fn: Fn }) {
  const { sources } = useReport();
  const source = sources?.find(({ functions }) => functions.includes(fn.id));
  const costs = useCosts(new Set(source?.functions ?? [fn.id]));
  const chosen = Number(useRoute().get("line")) || fn.line || 1;
  if (source?.text !== undefined) {
    const hint = source.newer && "The file is newer than the run, so lines may have moved.";
    return (
      <Card title="Source" hint={hint}>
        <Listing text={source.text} costs={costs} chosen={chosen} />
      </Card>
    );
  }
  const lines = [...new Set(costs.flatMap(({ byLine }) => [...byLine.keys()]))];
  return (
    <Card
      title="Lines"
      hint={
        sources
          ? `The source was left out: ${source?.absence ?? "its folder is not known"}.`
          : "The source was left out with --no-source."
      }
    >
      <Table
        id="lines"
        sort="-line"
        rows={lines.map((line) => ({ line }))}
        columns={[
          field("line", "Line", { unit: "count" }),
          ...costs.map(({ key, title, unit, byLine }) => ({
            key,
            title,
            unit,
            value: ({ line }: { line: number }) => byLine.get(line) ?? 0,
          })),
        ]}
      />
    </Card>
  );
}
