import { Card, Stats } from "../components/figures";
import { Notes, Omissions } from "../components/Notes";
import { placeColumn } from "../components/Place";
import { field, Table } from "../components/Table";
import { groupBy, sum } from "../numbers";
import { metricNamed, useReport } from "../profile";
import { link } from "../route";

export function Locks() {
  const report = useReport();
  const time = metricNamed(report, "lock-time");
  const byLock = [...groupBy(report.locks, ({ lock }) => lock)].map(([lock, rows]) => ({
    lock,
    waits: sum(rows, ({ waits }) => waits),
    wait_ns: sum(rows, ({ wait_ns }) => wait_ns),
  }));
  const columns = [
    field("lock", "Lock"),
    field("waits", "Waits", { unit: "count", minor: true }),
    field("wait_ns", "Time waited", { unit: "ns", shareOf: time?.sum }),
  ];
  return (
    <>
      <Stats
        stats={[
          ["Time waited", time?.sum, "ns"],
          ["Waits", metricNamed(report, "lock-waits")?.sum, "count"],
          ["Wall time of all threads", metricNamed(report, "wall")?.sum, "ns"],
        ]}
      />
      <Card title="By lock">
        <Table id="locks" rows={byLock} sort="wait_ns" columns={columns} />
      </Card>
      <Card
        title="By waiting function"
        hint={<a href={link("flame", { metric: "lock-time" })}>See the waits by call path</a>}
      >
        <Table
          id="waiters"
          rows={report.locks}
          sort="wait_ns"
          columns={[placeColumn(report.byId, "Function"), ...columns]}
        />
      </Card>
      <Notes topics={["locks"]} />
      <Omissions about={/locks/} />
    </>
  );
}
