import { Card } from "../components/figures";
import { blameColumns } from "../components/Place";
import { field, Table } from "../components/Table";
import { Unfiltered } from "../filter/FilterBar";
import { groupBy, largest, sum } from "../numbers";
import { isOwn, isRough, metricNamed, useReport } from "../profile";
import { useRoute } from "../route";
import { addUp } from "../tables";

/** With `brief`, only the user's own lines, and only if there are any. */
export function AwaitSites({ brief }: { brief?: boolean }) {
  const report = useReport();
  const route = useRoute();
  const estimated = isRough(metricNamed(report, "await"));
  const inRegion = (scope: number | null) => "region" in (report.scopes[scope ?? -1] ?? {});
  const sites = addUp(report.awaits, ({ fn, line, cause_fn }) => [fn, line, cause_fn]).map(
    (site) => ({
      ...site,
      callee_fn: site.cause_fn,
      own: Number(isOwn(report.byId.get(site.fn ?? NaN))),
      held: sum(site.parts, ({ scope, amount }) => (inRegion(scope) ? amount : 0)),
      mean: site.count ? site.amount / site.count : null,
    }),
  );
  // A server's own tasks await all the time, and hold up nobody.
  const rows = sites
    .filter(({ own }) => own || !brief)
    .sort((a, b) => b.own - a.own || b.held - a.held || b.amount - a.amount);
  if (rows.length === 0) return null;
  return (
    <Card
      title={brief ? "Where your tasks await" : "Where tasks await"}
      hint={
        <>
          Tasks await side by side, so these times can exceed the run's.{" "}
          <a href={route.link("flame", { metric: "await" })}>See them by call path</a>
        </>
      }
    >
      <Table
        id="awaits"
        rows={rows}
        pageSize={brief ? 3 : 10}
        columns={[
          ...blameColumns(report.byId),
          field("count", "Waits", { unit: "count", estimated }),
          field("mean", "Mean", { unit: "ns", estimated, minor: true }),
          ...(report.regions.length > 0
            ? [field("held", "In regions", { unit: "ns", estimated, minor: true })]
            : []),
          field("amount", "Awaited", { unit: "ns", estimated }),
        ]}
      />
    </Card>
  );
}

export function Stalls() {
  const { stalls, byId } = useReport();
  const sites = groupBy(stalls, ({ fn, line, callee_fn }) => `${fn} ${line} ${callee_fn}`);
  const rows = [...sites.values()].map((own) => ({
    ...own[0],
    count: own.length,
    blocked: sum(own, ({ duration_ns }) => duration_ns),
    longest: largest(own, ({ duration_ns }) => duration_ns),
    ready: largest(own, ({ ready }) => ready),
  }));
  if (rows.length === 0) return null;
  return (
    <Card title="What blocks the event loop" hint="Turns of a task that took 10 ms or more.">
      <Unfiltered figures="Stalls" follows={["thread", "stretch"]} />
      <Table
        id="stalls"
        rows={rows}
        sort="blocked"
        pageSize={10}
        columns={[
          ...blameColumns(byId),
          field("count", "Stalls", { unit: "count" }),
          field("ready", "Most tasks held up", { unit: "count", estimated: true, minor: true }),
          field("longest", "Longest", { unit: "ns", minor: true }),
          field("blocked", "Blocked", { unit: "ns" }),
        ]}
      />
    </Card>
  );
}
