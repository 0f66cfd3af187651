import { useMemo } from "preact/hooks";
import { Chart } from "../components/Chart";
import { useProcessChoice } from "../components/controls";
import { Card } from "../components/figures";
import { threadTitle } from "../components/names";
import { Omissions } from "../components/Notes";
import { field, Table } from "../components/Table";
import { stateColours } from "../filter/activity";
import { overlap } from "../filter/filter";
import { Unfiltered } from "../filter/FilterBar";
import { across, Axis, Draggable } from "../filter/Stretch";
import type { Amount } from "../format";
import { at } from "../numbers";
import { isRough, metricNamed, useReport } from "../profile";
import { useRoute } from "../route";
import { laneCells, lanesOf, namesOf, stateCount, type Lane } from "./lanes";
import { useCensusBytes } from "./LiveData";
import { Idleness, StateLegend } from "./States";

/** For each state, a path of the cells' bars, stacked from the bottom. */
function outlines({ times }: Lane, cellNs: number): string[] {
  const paths = new Array<string>(stateCount).fill("");
  for (let cell = 0; cell < laneCells; cell++) {
    const own = times.subarray(cell * stateCount, (cell + 1) * stateCount);
    const whole = Math.max(
      cellNs,
      own.reduce((a, b) => a + b),
    );
    let bottom = 1;
    own.forEach((time, state) => {
      if (!time) return;
      const top = bottom - time / whole;
      const bar = `M${cell} ${bottom.toFixed(3)}V${top.toFixed(3)}h1V${bottom.toFixed(3)}z`;
      paths[state] = (paths[state] ?? "") + bar;
      bottom = top;
    });
  }
  return paths;
}

function LaneView({ lane }: { lane: Lane }) {
  const { from, to, byId } = useReport();
  return (
    <Draggable from={from} to={to} class="lane">
      <svg viewBox={`0 0 ${laneCells} 1`} preserveAspectRatio="none" shape-rendering="crispEdges">
        {outlines(lane, (to - from) / laneCells).map((path, state) => (
          <path d={path} fill={`var(--${stateColours[state] ?? "unknown"})`} />
        ))}
      </svg>
      {namesOf(lane, (to - from) / laneCells).map(({ fn, first, end }) => {
        const name = byId.get(fn)?.name;
        const place = { left: across(first / laneCells), width: across((end - first) / laneCells) };
        return (
          name && (
            <span title={name} style={place}>
              {name}
            </span>
          )
        );
      })}
    </Draggable>
  );
}

function Threads() {
  const report = useReport();
  const route = useRoute();
  const lanes = useMemo(() => lanesOf(report), [report]);
  const rows = report.threads.flatMap((thread) => {
    const lane = lanes.get(thread.id);
    return lane ? [{ ...thread, lane, wall: lane.wall, cpu: lane.cpu }] : [];
  });
  const isSeen = (state: number) =>
    rows.some(({ lane }) =>
      lane.times.some((_, i) => i % stateCount === state && at(lane.times, i)),
    );
  const estimated = isRough(metricNamed(report, "wall"));
  return (
    <Card title="Threads" hint="Drag across a lane to choose a stretch.">
      <StateLegend isSeen={isSeen} />
      <Idleness />
      <Table
        id="threads"
        rows={rows}
        sort="cpu"
        pageSize={25}
        empty="No thread has any time here."
        columns={[
          {
            key: "name",
            title: "Thread",
            value: ({ name }) => name,
            render: ({ id }) => (
              <a href={route.link("flame", { thread: id })}>{threadTitle(report.whole, id)}</a>
            ),
          },
          {
            key: "start_ns",
            title: "Time",
            heading: <Axis from={report.from} to={report.to} />,
            value: ({ start_ns }) => start_ns,
            render: ({ lane }) => <LaneView lane={lane} />,
          },
          field("wall", "Wall time", { unit: "ns", estimated, minor: true }),
          field("cpu", "CPU time", { unit: "ns", estimated, minor: true }),
        ]}
      />
    </Card>
  );
}

/** Where a runtime does not report its heap, the censuses still show the part that was recorded. */
function MemoryChart({ process }: { process: number }) {
  const { timeline, censuses } = useReport();
  const bytesOf = useCensusBytes();
  const points = new Map<number, { rss?: Amount; heap?: Amount; live?: Amount }>();
  for (const row of timeline.filter((each) => each.process === process)) {
    points.set(row.start_ns + row.duration_ns, { rss: row.rss_bytes, heap: row.heap_bytes });
  }
  for (const census of censuses.filter((each) => each.process === process)) {
    points.set(census.time_ns, { ...points.get(census.time_ns), live: bytesOf(census) });
  }
  const times = [...points.keys()].sort((a, b) => a - b);
  const values = (key: "rss" | "heap" | "live") =>
    times.map((time) => points.get(time)?.[key] ?? null);
  return (
    <Chart
      times={times}
      unit="bytes"
      series={[
        { label: "Resident", colour: "accent", values: values("rss") },
        { label: "Heap", colour: "second", values: values("heap") },
        { label: "Live, by census", colour: "better", values: values("live") },
      ]}
    />
  );
}

function Usage() {
  const { timeline } = useReport();
  const [process, processSelect] = useProcessChoice(timeline);
  const rows = timeline.filter((row) => row.process === process && row.duration_ns > 0);
  const [first] = rows;
  if (!first) return null;
  const times = rows.map(({ start_ns, duration_ns }) => start_ns + duration_ns);
  const load = [first, ...rows].map(({ cpu_ns, duration_ns }) => (100 * cpu_ns) / duration_ns);
  return (
    <>
      <div class="toolbar">{processSelect}</div>
      <Unfiltered figures="A process's CPU and memory" follows={["stretch"]} />
      <div class="columns">
        <Card title="The process's CPU" hint="Of one core, the profiler included.">
          <Chart
            times={[first.start_ns, ...times]}
            unit="percent"
            series={[{ label: "CPU", colour: "accent", values: load, shape: "steps" }]}
          />
        </Card>
        <Card
          title="The process's memory"
          hint="At each update of the profile. --flush sets how often."
        >
          <MemoryChart process={process} />
        </Card>
      </div>
    </>
  );
}

export function Timeline() {
  const { processes, filter, run } = useReport();
  const rows = processes.map((process) => {
    const start = Math.max(process.start_ns, run.fromNs);
    return { ...process, duration_ns: overlap(filter, start, start + process.duration_ns) };
  });
  return (
    <>
      <Threads />
      <Usage />
      <Card title="Processes">
        <Table
          id="processes"
          rows={rows}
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
      <Omissions about={["threads"]} />
    </>
  );
}
