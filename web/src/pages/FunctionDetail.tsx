import { MetricSelect } from "../components/controls";
import { Card, Stats } from "../components/figures";
import { Omissions } from "../components/Notes";
import { placeColumn } from "../components/Place";
import { Source } from "../components/Source";
import { field, Table } from "../components/Table";
import type { Metric } from "../data";
import type { Report } from "../filter/narrow";
import { tiersOf } from "../filter/narrowRuntime";
import { neighboursOf, totalsOf } from "../paths";
import { isRough, metricNamed, selfOf, totalOf, useReport, type Fn } from "../profile";
import { useRoute } from "../route";

interface Props {
  fn: Fn;
  metric: Metric;
}

type Side = "callers" | "callees";

function neighbours(report: Report, fn: Fn, metric: Metric, side: Side) {
  if (!report.narrowed) {
    return report.edges.flatMap(([caller, callee, calls], index) => {
      const [near, far] = side === "callers" ? [callee, caller] : [caller, callee];
      return near === fn.id ? [{ fn: far, calls, total: metric.edgeTotal?.[index] ?? 0 }] : [];
    });
  }
  const calls = metricNamed(report, "calls");
  const figures = { totals: totalsOf(report.tree, metric), calls: calls?.nodeSelf ?? [] };
  return neighboursOf(report, figures, fn.id, side).map((row) => {
    const callee = side === "callers" ? fn : report.byId.get(row.fn);
    return { ...row, calls: selfOf(calls, callee) === null ? null : row.calls };
  });
}

function Neighbours({ fn, metric, side }: Props & { side: Side }) {
  const report = useReport();
  const rows = neighbours(report, fn, metric, side).filter(({ total, calls }) => total || calls);
  const [unit, estimated] = [metric.unit, isRough(metric)];
  return (
    <Card title={side === "callers" ? "Callers" : "Callees"}>
      <Table
        id={side}
        rows={rows}
        sort={metric.distorted ? "calls" : "total"}
        pageSize={8}
        columns={[
          placeColumn(report.byId, "Function"),
          field("total", "Total", { unit, estimated, shareOf: totalOf(metric, fn) }),
          field("calls", "Calls", { unit: "count" }),
        ]}
      />
    </Card>
  );
}

export function FunctionDetail({ fn, metric }: Props) {
  const report = useReport();
  const tiers = tiersOf(report).filter((row) => row.fn === fn.id);
  const estimated = isRough(metric, fn);
  const route = useRoute();
  const calls = metricNamed(report, "calls");
  const awaited = metric.name === "await" ? undefined : metricNamed(report, "await");
  const where = fn.file ? `${fn.file}${fn.line ? `:${fn.line}` : ""}` : fn.kind;
  return (
    <>
      <Card title={fn.name} hint={where}>
        <div class="toolbar">
          <MetricSelect metric={metric} />
          <a href={route.resume("functions")}>All functions</a>
          <a href={route.link("flame", { find: fn.id })}>Find in the flame graph</a>
        </div>
      </Card>
      <Stats
        stats={[
          [`Self ${metric.title}`, selfOf(metric, fn), metric.unit, estimated],
          [`Total ${metric.title}`, totalOf(metric, fn), metric.unit, estimated],
          ["Total await time", totalOf(awaited, fn) || null, "ns", isRough(awaited)],
          ["Calls", selfOf(calls, fn), "count", isRough(calls)],
        ]}
      />
      {fn.file && <Source fn={fn} metric={metric} />}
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
              field("self_ns", "Self time", {
                unit: "ns",
                estimated: isRough(metricNamed(report, "wall")),
              }),
            ]}
          />
        </Card>
      )}
      <Omissions about={report.narrowed ? ["paths"] : ["edges"]} />
    </>
  );
}
