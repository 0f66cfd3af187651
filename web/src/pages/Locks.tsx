import { Card, Stats } from "../components/figures";
import { ownerOf, threadTitle } from "../components/names";
import { Notes, Omissions } from "../components/Notes";
import { placeColumn } from "../components/Place";
import { field, Table, type Column } from "../components/Table";
import { FilteredOut, Unrecorded } from "../components/Unrecorded";
import { sum } from "../numbers";
import { isRough, metricNamed, useReport } from "../profile";
import { useRoute } from "../route";
import { addUp } from "../tables";
import { LockHolders, useTimeByState } from "./States";

const mostThreadsNamed = 4;

export function Locks() {
  const report = useReport();
  const route = useRoute();
  const [time, wall] = [metricNamed(report, "lock-time"), metricNamed(report, "wall")];
  const estimated = isRough(time);
  const { byHolder } = useTimeByState();
  const pids = new Map(report.whole.processes.map(({ id, pid }) => [id, pid]));
  const waits = report.locks.map((row) => ({ ...row, ...ownerOf(report.scopes, row) }));
  const byLock = addUp(waits, ({ process, label }) => [process, label]);
  const byWaiter = addUp(waits, ({ process, label, fn, line }) => [process, label, fn, line]);

  const threadsOf = ({ parts }: (typeof byLock)[number]) => {
    const threads = addUp(parts, ({ thread }) => [thread]).sort((a, b) => b.amount - a.amount);
    const names = threads
      .slice(0, mostThreadsNamed)
      .map(({ thread }) => threadTitle(report.whole, thread));
    const rest = threads.length - names.length;
    return names.join(", ") + (rest > 0 ? ` and ${rest} more` : "");
  };
  const columns: Column<(typeof byLock)[number]>[] = [
    field("label", "Lock"),
    {
      key: "pid",
      title: "Pid",
      value: ({ process }) => (pids.size > 1 && pids.get(process ?? -1)) || null,
    },
    { key: "threads", title: "Waiting threads", value: threadsOf, minor: true },
    field("count", "Waits", { unit: "count", estimated }),
    field("amount", "Time waited", { unit: "ns", estimated, shareOf: time?.sum }),
  ];
  return (
    <>
      <Stats
        stats={[
          [
            "Waited for the global lock",
            sum([...byHolder.values()], (ns) => ns) || null,
            "ns",
            isRough(wall),
          ],
          ["Time in counted waits", time?.sum, "ns", estimated],
          ["Counted waits", metricNamed(report, "lock-waits")?.sum, "count", estimated],
          ["Wall time of all threads", wall?.sum, "ns", isRough(wall)],
        ]}
      />
      <LockHolders />
      {waits.length === 0 ? (
        report.whole.locks.length > 0 ? (
          <FilteredOut subject="Waits for other locks" />
        ) : (
          <Unrecorded subject="Waits for other locks" features={["locks"]} />
        )
      ) : (
        <>
          <Card title="By lock">
            <Table id="locks" rows={byLock} sort="amount" columns={columns} />
          </Card>
          <Card
            title="By waiting line"
            hint={
              <a href={route.link("flame", { metric: "lock-time" })}>See the waits by call path</a>
            }
          >
            <Table
              id="waiters"
              rows={byWaiter}
              sort="amount"
              columns={[placeColumn(report.byId), ...columns]}
            />
          </Card>
          <Notes topics={["locks"]} />
        </>
      )}
      <Omissions about={["locks"]} />
    </>
  );
}
