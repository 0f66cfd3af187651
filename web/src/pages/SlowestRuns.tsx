// Why the slowest runs of a region were slow, beside what the others did.
import { useMemo } from "preact/hooks";
import { Bar, Card } from "../components/figures";
import { ownerOf, threadTitle } from "../components/names";
import { blameColumns } from "../components/Place";
import { field, Table } from "../components/Table";
import { stateColours } from "../filter/activity";
import { keepsState, states } from "../filter/filter";
import { costsOf, lineKey, slowestOf } from "../filter/narrowRegions";
import { moment, stretchAround } from "../filter/Stretch";
import { groupBy, largest, sum } from "../numbers";
import { isRough, metricNamed, useReport } from "../profile";
import { useRoute } from "../route";
import type { Rows } from "../tables";
import { StateLegend, titleOfState } from "./States";

function byState(parts: { state: number; time_ns: number }[]) {
  return stateColours.map((colour, state) => ({
    title: titleOfState(state),
    colour,
    value: sum(parts, (part) => (part.state === state ? part.time_ns : 0)),
  }));
}

export function SlowestRuns({ region }: { region: Rows["regions"] }) {
  const report = useReport();
  const route = useRoute();
  const name = report.byId.get(region.fn)?.name ?? "";
  const costs = useMemo(() => costsOf(report, region), [report, region.fn]);
  const partsOf = groupBy(
    report.instanceParts.filter(({ state }) => keepsState(report.filter, states[state])),
    ({ instance }) => instance,
  );
  const slowest = slowestOf(report.instances.filter(({ fn }) => fn === region.fn)).map(
    (instance, rank) => {
      const parts = partsOf.get(instance.id) ?? [];
      const byLine = new Map(parts.map((part) => [lineKey(part), part.time_ns]));
      return { instance, title: `No. ${rank + 1}`, parts, byLine };
    },
  );
  if (slowest.length === 0) {
    return (
      <Card title={`The slowest runs of ${name}`}>
        <p class="faint">None was kept{report.narrowed && " that the filter leaves"}.</p>
      </Card>
    );
  }

  const estimated = isRough(metricNamed(report, "wall"));
  const others = (region.count ?? 0) - slowest.length;
  const typical = {
    title: "The others",
    instance: null,
    duration:
      ((region.total_ns ?? 0) - sum(slowest, ({ instance }) => instance.duration_ns)) / others,
    parts: costs.map(({ state, others_ns }) => ({ state, time_ns: others_ns ?? 0 })),
  };
  const runs = [
    ...slowest.map((run) => ({ ...run, duration: run.instance.duration_ns })),
    ...(others > 0 && typical.duration > 0 ? [typical] : []),
  ];
  const longest = largest(runs, ({ duration }) => duration);
  const excess = (cost: (typeof costs)[number]) => cost.slowest_ns - (cost.others_ns ?? 0);
  return (
    <Card
      title={`The slowest runs of ${name}`}
      hint={
        <>
          Beside the mean of the others.{" "}
          <a href={route.link("flame", { region: name })}>See all runs by call path</a>
        </>
      }
    >
      <StateLegend isSeen={(state) => costs.some((cost) => cost.state === state)} />
      <Table
        id="runs"
        rows={runs}
        columns={[
          field("title", "Run"),
          {
            key: "start",
            title: "Began",
            minor: true,
            value: ({ instance }) => instance?.start_ns ?? "",
            render: ({ instance }) =>
              instance && (
                <>
                  <a
                    title="Everything that ran meanwhile"
                    href={route.link(
                      "timeline",
                      stretchAround(
                        report,
                        instance.start_ns,
                        instance.start_ns + instance.duration_ns + 1,
                      ),
                    )}
                  >
                    {moment(instance.start_ns, 1e6)}
                  </a>{" "}
                  <span class="place">
                    {threadTitle(report.whole, ownerOf(report.scopes, instance).thread)}
                  </span>
                </>
              ),
          },
          {
            key: "states",
            title: "States",
            value: ({ duration }) => duration,
            render: ({ duration, parts }) => (
              <div class="run" style={{ width: `${(100 * duration) / longest}%` }}>
                <Bar slices={byState(parts)} />
              </div>
            ),
          },
          field("duration", "Duration", { unit: "ns", estimated }),
        ]}
      />
      <Table
        id="costs"
        rows={[...costs].sort((a, b) => excess(b) - excess(a))}
        pageSize={8}
        empty="No sample fell in these runs."
        columns={[
          ...blameColumns(report.byId, "Short awaits and smaller places"),
          { key: "state", title: "State", value: ({ state }) => states[state] ?? "" },
          field("others_ns", "Others, mean", { unit: "ns", estimated }),
          field("slowest_ns", "Slowest, mean", { unit: "ns", estimated }),
          ...slowest.map(({ title, byLine }, rank) => ({
            key: `run-${rank + 1}`,
            title,
            unit: "ns" as const,
            estimated,
            minor: true,
            value: (cost: (typeof costs)[number]) => byLine.get(lineKey(cost)) ?? 0,
          })),
        ]}
      />
    </Card>
  );
}
