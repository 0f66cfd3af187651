import { Chart } from "../components/Chart";
import { useProcessChoice } from "../components/controls";
import { Card, Swatch } from "../components/figures";
import { Omissions } from "../components/Notes";
import { field, Table } from "../components/Table";
import { amount, percent } from "../format";
import { groupBy } from "../numbers";
import { useReport } from "../profile";
import { link } from "../route";
import type { Rows } from "../tables";

function Lane({ thread, activity }: { thread: Rows["threads"]; activity: Rows["activity"][] }) {
  const { run, byId } = useReport();
  const across = (ns: number) => `${(100 * ns) / run.durationNs}%`;
  return (
    <div class="lane">
      {activity.map(({ start_ns, duration_ns, wall_ns, cpu_ns, fn }) => {
        const from = Math.max(start_ns, thread.start_ns);
        const to = Math.min(start_ns + duration_ns, thread.end_ns ?? Infinity);
        const name = byId.get(fn ?? NaN)?.name ?? "";
        return (
          <span
            title={`At ${amount(from, "ns")}: ${percent(cpu_ns, wall_ns)} on the CPU, mostly in ${name}`}
            style={{
              left: across(from),
              width: across(Math.max(0, to - from)),
              "--busy": `${Math.min(100, (100 * cpu_ns) / (wall_ns || 1))}%`,
            }}
          >
            {(to - from) * 20 > run.durationNs && name}
          </span>
        );
      })}
    </div>
  );
}

function Usage() {
  const { timeline, run } = useReport();
  const [process, processSelect] = useProcessChoice(timeline);
  const rows = timeline.filter((row) => row.process === process && row.duration_ns > 0);
  const [first] = rows;
  if (!first) return null;
  const times = rows.map(({ start_ns, duration_ns }) => start_ns + duration_ns);
  const load = [first, ...rows].map(({ cpu_ns, duration_ns }) => (100 * cpu_ns) / duration_ns);
  return (
    <>
      <div class="toolbar">{processSelect}</div>
      <div class="columns">
        <Card title="CPU" hint="Of one core, the profiler included.">
          <Chart
            times={[first.start_ns, ...times]}
            end={run.durationNs}
            unit="percent"
            series={[{ label: "CPU", colour: "accent", values: load, shape: "steps" }]}
          />
        </Card>
        <Card title="Memory" hint="At each update of the profile. --flush sets how often.">
          <Chart
            times={times}
            end={run.durationNs}
            unit="bytes"
            series={[
              { label: "Resident", colour: "accent", values: rows.map((row) => row.rss_bytes) },
              { label: "Heap", colour: "second", values: rows.map((row) => row.heap_bytes) },
            ]}
          />
        </Card>
      </div>
    </>
  );
}

export function Timeline() {
  const { threads, processes, activity, run } = useReport();
  const activityOf = groupBy(activity, ({ thread }) => thread);
  const pids = new Map(processes.map(({ id, pid }) => [id, pid]));
  return (
    <>
      <Card
        title="Threads"
        hint={
          <span class="legend">
            <span>
              <Swatch colour="compiled" />
              On the CPU
            </span>
            <span>
              <Swatch colour="waiting" />
              Waiting
            </span>
            <span>
              Each block names the function with the most time. Times include the profiler.
            </span>
          </span>
        }
      >
        <Table
          id="threads"
          rows={threads}
          sort="start_ns"
          pageSize={25}
          columns={[
            {
              key: "name",
              title: "Thread",
              value: ({ name }) => name,
              render: ({ id, name, process }) => (
                <>
                  <a href={link("flame", { thread: id })}>{name}</a>{" "}
                  {pids.size > 1 && <span class="place">pid {pids.get(process)}</span>}
                </>
              ),
            },
            {
              key: "start_ns",
              title: `From 0 to ${amount(run.durationNs, "ns")}`,
              value: ({ start_ns }) => start_ns,
              render: (thread) => (
                <Lane thread={thread} activity={activityOf.get(thread.id) ?? []} />
              ),
            },
            field("wall_ns", "Wall time", { unit: "ns", minor: true }),
            field("cpu_ns", "CPU time", { unit: "ns", minor: true }),
          ]}
        />
      </Card>
      <Usage />
      <Card title="Processes">
        <Table
          id="processes"
          rows={processes}
          columns={[
            field("pid", "Pid"),
            field("command", "Command"),
            field("runtime", "Runtime", { minor: true }),
            {
              key: "ending",
              title: "Ending",
              minor: true,
              value: ({ ending }) => ending ?? "unknown",
            },
            field("start_ns", "Start", { unit: "ns", minor: true }),
            field("duration_ns", "Duration", { unit: "ns" }),
          ]}
        />
      </Card>
      <Omissions about={/threads|processes/} />
    </>
  );
}
