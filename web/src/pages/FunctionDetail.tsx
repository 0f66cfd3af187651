import { MetricSelect } from "../components/controls";
import { Card, Stats } from "../components/figures";
import { Omissions } from "../components/Notes";
import { placeColumn } from "../components/Place";
import { Source } from "../components/Source";
import { field, Table } from "../components/Table";
import type { Metric } from "../data";
import { metricNamed, selfOf, totalOf, useReport, type Fn } from "../profile";
import { link } from "../route";

interface Props {
  fn: Fn;
  metric: Metric;
}

function Neighbours({ fn, metric, side }: Props & { side: "callers" | "callees" }) {
  const report = useReport();
  const rows = report.edges.flatMap(([caller, callee, calls], index) => {
    const [near, far] = side === "callers" ? [callee, caller] : [caller, callee];
    const total = metric.edgeTotal?.[index] ?? 0;
    return near === fn.id && (total || calls) ? [{ fn: far, calls, total }] : [];
  });
  const { unit, estimated } = metric;
  return (
    <Card title={side === "callers" ? "Callers" : "Callees"}>
      <Table
        id={side}
        rows={rows}
        sort="total"
        pageSize={8}
        columns={[
          placeColumn(report.byId, "Function"),
          field("total", "Total", { unit, estimated, shareOf: totalOf(metric, fn) }),
          field("calls", "Calls", { unit: "count", minor: true }),
        ]}
      />
    </Card>
  );
}

export function FunctionDetail({ fn, metric }: Props) {
  const report = useReport();
  const tiers = report.tiers.filter((row) => row.fn === fn.id);
  const estimated = metric.estimated || (fn.estimated && metric.unit === "ns");
  const where = fn.file ? `${fn.file}${fn.line ? `:${fn.line}` : ""}` : fn.kind;
  return (
    <>
      <Card title={fn.name} hint={where}>
        <div class="toolbar">
          <MetricSelect metric={metric} />
          <a href={link("functions", { metric: metric.name })}>All functions</a>
          <a href={link("flame", { metric: metric.name, search: fn.line ? where : fn.name })}>
            Find in the flame graph
          </a>
        </div>
      </Card>
      <Stats
        stats={[
          [`Self ${metric.title}`, selfOf(metric, fn), metric.unit, estimated],
          [`Total ${metric.title}`, totalOf(metric, fn), metric.unit, estimated],
          ["Calls", selfOf(metricNamed(report, "calls"), fn), "count"],
        ]}
      />
      {fn.file && <Source fn={fn} />}
      <div class="columns">
        <Neighbours fn={fn} metric={metric} side="callers" />
        <Neighbours fn={fn} metric={metric} side="callees" />
      </div>
      {tiers.length > 1 && (
        <Card title="Tiers">
          <Table
            id="tiers"
            rows={tiers}
            sort="self_ns"
            columns={[
              field("tier", "Tier"),
              field("entries", "Entries", { unit: "count" }),
              field("self_ns", "Self time", { unit: "ns" }),
            ]}
          />
        </Card>
      )}
      <Omissions about={/caller|source|lines/} />
    </>
  );
}
