import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Metric } from "../data";
import { AskTheCommand } from "../filter/FilterBar";
import { amount } from "../format";
import { largest } from "../numbers";
import { useReport, type Fn } from "../profile";
import { useRoute } from "../route";
import { Card } from "./figures";
import { lineCosts, type Cost } from "./lineCosts";
import { field, Table } from "./Table";

/** Only the lines this near to the visible ones are in the document. */
const reach = 300;
const lineHeight = 20;

interface ListingProps {
  text: string;
  costs: Cost[];
  /** How many of the columns are still shown on a narrow screen. */
  leading: number;
  heat: Cost | undefined;
  chosen: number;
}

function Listing({ text, costs, leading, heat, chosen }: ListingProps) {
  const lines = useMemo(
    () => text.replace(/(\r\n|\r|\n)$/, "").split(text.includes("\n") ? /\r?\n/ : "\r"),
    [text],
  );
  const holder = useRef<HTMLDivElement>(null);
  const [centre, setCentre] = useState(chosen);
  useLayoutEffect(() => {
    setCentre(chosen);
    holder.current?.scrollTo(0, (chosen - 7) * lineHeight);
  }, [text, chosen]);
  const follow = () => {
    const top = Math.round((holder.current?.scrollTop ?? 0) / lineHeight);
    if (Math.abs(top - centre) > reach / 2) setCentre(top);
  };

  const first = Math.max(1, Math.min(centre, lines.length) - reach);
  const last = Math.min(lines.length, centre + reach);
  const most = largest([...(heat?.byLine.values() ?? [])], (value) => value) || 1;
  const classOf = (column: number) => (column < leading ? "figure" : "figure minor");
  return (
    <div
      class="source"
      ref={holder}
      tabIndex={0}
      role="region"
      aria-label="Source"
      onScroll={follow}
    >
      <div style={{ height: `${(first - 1) * lineHeight}px` }} />
      <table id="source">
        <thead>
          <tr>
            {costs.map(({ title }, column) => (
              <th class={classOf(column)}>{title}</th>
            ))}
            <th class="figure">Line</th>
            <th />
          </tr>
        </thead>
        <tbody>
          {lines.slice(first - 1, last).map((line, index) => {
            const number = first + index;
            return (
              <tr key={number} class={number === chosen ? "chosen" : ""}>
                {costs.map(({ key, unit, estimated, byLine }, column) => {
                  const value = byLine.get(number);
                  return (
                    <td class={classOf(column)} data-column={key} data-value={value ?? 0}>
                      {value ? (estimated ? "~" : "") + amount(value, unit) : ""}
                    </td>
                  );
                })}
                <td class="figure faint" data-column="line" data-value={number}>
                  {number}
                </td>
                <td
                  class="text"
                  style={{ "--hot": `${(45 * (heat?.byLine.get(number) ?? 0)) / most}%` }}
                >
                  {line}
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
      <div style={{ height: `${(lines.length - last) * lineHeight}px` }} />
    </div>
  );
}

/** The function's file with the costs of its lines, or the costs alone where it has no text. */
export function Source({ fn, metric }: { fn: Fn; metric: Metric }) {
  const report = useReport();
  const source = report.sources?.find(({ functions }) => functions.includes(fn.id));
  const inFile = new Set(source?.text === undefined ? [fn.id] : source.functions);
  const { costs, leading, ranked } = useMemo(
    () => lineCosts(report, metric, fn.id, inFile),
    [report, metric],
  );
  const heat = ranked ? costs[0] : undefined;
  const chosen = Number(useRoute().get("line")) || heat?.peak || fn.line || 1;
  const scope = !report.run.hasLines && report.lines.length > 0 && report.narrowed && (
    <AskTheCommand figures="times by line" view="source" />
  );
  if (source?.text !== undefined) {
    const hint = source.newer && "The file is newer than the run, so lines may have moved.";
    return (
      <Card title="Source" hint={hint}>
        {scope}
        <Listing text={source.text} costs={costs} leading={leading} heat={heat} chosen={chosen} />
      </Card>
    );
  }
  const lines = [...new Set(costs.flatMap(({ byLine }) => [...byLine.keys()]))];
  return (
    <Card
      title="Lines"
      hint={
        report.sources
          ? `The source was left out: ${source?.absence ?? "its folder is not known"}.`
          : "The source was left out with --no-source."
      }
    >
      {scope}
      <Table
        id="lines"
        sort={heat?.key ?? "-line"}
        rows={lines.map((line) => ({ line }))}
        columns={[
          field("line", "Line", { unit: "count" }),
          ...costs.map(({ key, title, unit, estimated, byLine }, column) => ({
            key,
            title,
            unit,
            estimated,
            minor: column >= leading,
            value: ({ line }: { line: number }) => byLine.get(line) ?? 0,
          })),
        ]}
      />
    </Card>
  );
}
