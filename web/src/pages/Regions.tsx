import { useMemo } from "preact/hooks";
import { Search } from "../components/controls";
import { Omissions } from "../components/Notes";
import { field, Table } from "../components/Table";
import { FilteredOut } from "../components/Unrecorded";
import { regionsOf } from "../filter/narrowRegions";
import { isRough, metricNamed, useReport } from "../profile";
import { useRoute } from "../route";
import { found } from "../search";
import type { Rows } from "../tables";
import { SlowestRuns } from "./SlowestRuns";
import { AwaitSites, Stalls } from "./Tasks";

/** The one with the most time first. */
export function useRegions(): Rows["regions"][] {
  const report = useReport();
  return useMemo(
    () => [...regionsOf(report)].sort((a, b) => (b.total_ns ?? 0) - (a.total_ns ?? 0)),
    [report],
  );
}

interface TableProps {
  rows: Rows["regions"][];
  pageSize: number;
  chosen?: number;
}

export function RegionTable({ rows, pageSize, chosen }: TableProps) {
  const report = useReport();
  const route = useRoute();
  const isDistorted = Boolean(metricNamed(report, "wall")?.distorted);
  const nameOf = ({ fn }: Rows["regions"]) => report.byId.get(fn)?.name ?? "";
  const time = {
    unit: "ns" as const,
    estimated: (row: object) => isDistorted || ("estimated" in row && Boolean(row.estimated)),
  };
  const measured = (name: string) => ({
    unit: "ns" as const,
    estimated: isRough(metricNamed(report, name)),
  });
  return (
    <Table
      id="regions"
      rows={rows}
      sort="total_ns"
      pageSize={pageSize}
      columns={[
        {
          key: "name",
          title: "Region",
          value: nameOf,
          render: (row) => (
            <a href={route.link("regions", { of: row.fn })} aria-current={row.fn === chosen}>
              {nameOf(row)}
            </a>
          ),
        },
        {
          key: "count",
          title: "Count",
          unit: "count",
          value: ({ count }) => count,
          estimated: ({ estimated }) => Boolean(estimated),
        },
        field("p50_ns", "Median", time),
        field("p99_ns", "99th percentile", time),
        field("max_ns", "Longest", { ...time, minor: true }),
        field("cpu_ns", "CPU", measured("cpu")),
        field("await_ns", "Awaited", { ...measured("await"), minor: true }),
        field("total_ns", "Total", { ...time, minor: true }),
      ]}
    />
  );
}

export function NoRegions() {
  return (
    <section class="card nothing">
      <h2>This run has no regions or tasks</h2>
      <p class="faint">
        A web framework's requests become regions by themselves, and a program makes others with
        vmscope's module. Tasks are recorded where they await in an event loop.
      </p>
    </section>
  );
}

export function Regions() {
  const report = useReport();
  const route = useRoute();
  const regions = useRegions();
  const rows = regions.filter(({ fn }) =>
    found(route.get("search"), report.byId.get(fn)?.name ?? ""),
  );
  const chosen = regions.find(({ fn }) => String(fn) === route.get("of")) ?? rows[0];
  return (
    <>
      {regions.length > 0 ? (
        <section class="card">
          <div class="toolbar">
            <h2>Requests and regions</h2>
            <Search subject="regions" />
          </div>
          <RegionTable rows={rows} pageSize={10} {...(chosen && { chosen: chosen.fn })} />
        </section>
      ) : (
        (report.regions.length > 0 || report.awaits.length + report.stalls.length === 0) && (
          <FilteredOut subject={report.regions.length > 0 ? "Regions" : "Tasks"} />
        )
      )}
      {chosen && report.whole.instances.length > 0 && <SlowestRuns region={chosen} />}
      <AwaitSites />
      <Stalls />
      <Omissions about={report.narrowed ? ["regions", "paths"] : ["regions"]} />
    </>
  );
}
