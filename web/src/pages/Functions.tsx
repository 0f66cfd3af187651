import { MetricSelect, Search } from "../components/controls";
import { MetricAbsence } from "../components/MetricAbsence";
import { Omissions } from "../components/Notes";
import { placeColumn } from "../components/Place";
import { Table, type Column } from "../components/Table";
import { Unrecorded } from "../components/Unrecorded";
import type { Metric } from "../data";
import {
  isRough,
  matches,
  metricNamed,
  profilerFn,
  selfOf,
  threadFn,
  totalOf,
  useMetric,
  useReport,
} from "../profile";
import { useRoute } from "../route";
import { FunctionDetail } from "./FunctionDetail";

function FunctionTable({ metric }: { metric: Metric }) {
  const report = useReport();
  const route = useRoute();
  const search = route.get("search");
  const calls = metricNamed(report, "calls");
  const awaited = metricNamed(report, "await");
  const rows = [...report.byId.values()]
    .filter((fn) => fn.id !== profilerFn && (fn.id !== threadFn || selfOf(metric, fn)))
    .filter((fn) => totalOf(metric, fn) || selfOf(calls, fn) || totalOf(awaited, fn))
    .filter((fn) => matches(fn, search))
    .map((entry) => ({ fn: entry.id, entry }));

  type Row = (typeof rows)[number];
  const figure = {
    unit: metric.unit,
    shareOf: metric.sum,
    estimated: ({ entry }: Row) => isRough(metric, entry),
  };
  const columns: Column<Row>[] = [
    placeColumn(report.byId, "Function"),
    { key: "self", title: "Self", value: ({ entry }) => selfOf(metric, entry), ...figure },
    {
      key: "total",
      title: "Total",
      value: ({ entry }) => totalOf(metric, entry),
      minor: true,
      ...figure,
    },
  ];
  if (awaited && awaited !== metric) {
    const value = ({ entry }: Row) => totalOf(awaited, entry);
    columns.push({
      key: "await",
      title: "Awaited",
      unit: "ns",
      value,
      estimated: isRough(awaited),
    });
  }
  if (calls && calls !== metric) {
    const value = ({ entry }: Row) => selfOf(calls, entry);
    columns.push({ key: "calls", title: "Calls", unit: "count", value, estimated: isRough(calls) });
  }
  return (
    <Table
      id="functions"
      rows={rows}
      columns={columns}
      sort={metric.distorted && calls ? "calls" : "self"}
      pageSize={50}
    />
  );
}

export function Functions() {
  const metric = useMetric();
  const chosen = useRoute().get("fn");
  const { byId, narrowed } = useReport();
  const fn = byId.get(chosen ? Number(chosen) : NaN);
  if (!metric) return <Unrecorded features={["calls", "samples"]} />;
  if (fn) return <FunctionDetail key={fn.id} fn={fn} metric={metric} />;
  return (
    <section class="card">
      <div class="toolbar">
        <MetricSelect metric={metric} />
        <Search />
      </div>
      {chosen && <p class="warning">That function is filtered out.</p>}
      <MetricAbsence metric={metric} />
      <FunctionTable metric={metric} />
      <Omissions about={narrowed ? ["functions", "paths"] : ["functions"]} />
    </section>
  );
}
