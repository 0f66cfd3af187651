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

interface Props {
  id: string;
  metric: Metric;
  pageSize: number;
  /** Leaves out what needs a wide table. */
  brief?: boolean;
}

export function FunctionTable({ id, metric, pageSize, brief }: Props) {
  const report = useReport();
  const route = useRoute();
  const search = brief ? "" : route.get("search");
  const calls = metricNamed(report, "calls");
  const awaited = brief ? undefined : metricNamed(report, "await");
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
  ];
  if (!brief) {
    const total = ({ entry }: Row) => totalOf(metric, entry);
    columns.push({ key: "total", title: "Total", value: total, minor: true, ...figure });
  }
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
      id={id}
      rows={rows}
      columns={columns}
      sort={metric.distorted && calls ? "calls" : "self"}
      pageSize={pageSize}
    />
  );
}

export function Functions() {
  const metric = useMetric();
  const chosen = useRoute().get("fn");
  const { byId, narrowed, filter } = useReport();
  const fn = byId.get(chosen ? Number(chosen) : NaN);
  if (!metric) return <Unrecorded features={["calls", "samples"]} />;
  if (fn) return <FunctionDetail key={fn.id} fn={fn} metric={metric} />;
  return (
    <section class="card">
      <div class="toolbar">
        <MetricSelect metric={metric} />
        <Search />
      </div>
      {chosen && filter.hideLibraries && (
        <p class="warning">That function is hidden with the libraries.</p>
      )}
      <MetricAbsence metric={metric} />
      <FunctionTable id="functions" metric={metric} pageSize={50} />
      <Omissions about={narrowed ? ["functions", "paths"] : ["functions"]} />
    </section>
  );
}
