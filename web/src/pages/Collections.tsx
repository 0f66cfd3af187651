import { Chart } from "../components/Chart";
import { useProcessChoice } from "../components/controls";
import { Card, Stats } from "../components/figures";
import { Notes, Omissions } from "../components/Notes";
import { field, Table } from "../components/Table";
import { Unfiltered } from "../filter/FilterBar";
import { percent, type Amount } from "../format";
import { useReport } from "../profile";

function HeapSize({ process }: { process: number }) {
  const { gcSeries, timeline } = useReport();
  const heap = gcSeries
    .filter((row) => row.process === process && row.heap_bytes !== null)
    .sort((a, b) => a.start_ns - b.start_ns);
  const resident = timeline.filter((row) => row.process === process);
  const chart = (label: string, times: number[], values: Amount[]) => (
    <Chart times={times} unit="bytes" series={[{ label, colour: "accent", values }]} />
  );
  return heap.length > 0 ? (
    <Card title="Heap size" hint="After each collection.">
      {chart(
        "Heap",
        heap.map((row) => row.start_ns),
        heap.map((row) => row.heap_bytes),
      )}
    </Card>
  ) : (
    <Card title="Resident memory" hint="This runtime does not report the size of its heap.">
      {chart(
        "Resident",
        resident.map((row) => row.start_ns + row.duration_ns),
        resident.map((row) => row.rss_bytes),
      )}
    </Card>
  );
}

export function Collections() {
  const { gcTotals: totals, gcEstimated, gcSeries, gcs, whole } = useReport();
  const [process, processSelect] = useProcessChoice(gcSeries);
  const estimated = totals.estimated || gcEstimated;
  const pids = new Map(whole.processes.map(({ id, pid }) => [id, pid]));
  const share = `${percent(totals.duration_ns ?? 0, totals.elapsed_ns)} of the run`;
  const points = gcSeries
    .filter((row) => row.process === process)
    .sort((a, b) => a.start_ns - b.start_ns);
  const hasPauses = points.some(({ max_pause_ns }) => max_pause_ns !== null);
  const pauses = points.map((row) => (hasPauses ? row.max_pause_ns : row.duration_ns));
  return (
    <>
      <Stats
        stats={[
          ["Collections", totals.count, "count", gcEstimated],
          ["Full collections", totals.full, "count", gcEstimated],
          ["Time collecting", totals.duration_ns, "ns", estimated, share],
          ["Longest pause", totals.max_pause_ns, "ns", estimated],
          ["Cleared", totals.cleared_bytes, "bytes", estimated],
        ]}
      />
      <Unfiltered figures="Collections" follows={["thread", "stretch"]} />
      <div class="toolbar">{processSelect}</div>
      <div class="columns">
        <Card
          title={hasPauses ? "Pauses" : "Time collecting"}
          hint={
            hasPauses
              ? "The longest time that each collection stopped the program."
              : "For each collection. This runtime does not report single pauses."
          }
        >
          <Chart
            times={points.map(({ start_ns }) => start_ns)}
            unit="ns"
            series={[
              {
                label: hasPauses ? "Pause" : "Time",
                colour: "worse",
                values: pauses,
                shape: "bars",
              },
            ]}
          />
        </Card>
        <HeapSize process={process} />
      </div>
      <Card title="Collections">
        <Table
          id="gcs"
          rows={gcs}
          sort="duration_ns"
          columns={[
            {
              key: "pid",
              title: "Pid",
              value: (row) => (pids.size > 1 && pids.get(row.process)) || null,
            },
            field("seq", "Number"),
            field("kind", "Kind"),
            field("cause", "Cause", { minor: true }),
            field("start_ns", "At", { unit: "ns" }),
            field("duration_ns", "Duration", { unit: "ns", estimated }),
            field("max_pause_ns", "Longest pause", { unit: "ns", estimated, minor: true }),
            field("pauses", "Pauses", { unit: "count", minor: true }),
            field("cycle_ns", "Whole cycle", { unit: "ns", minor: true }),
            field("cleared_objects", "Objects cleared", { unit: "count", minor: true }),
            field("cleared_bytes", "Cleared", { unit: "bytes", minor: true }),
            field("promoted_bytes", "Promoted", { unit: "bytes", minor: true }),
            field("heap_bytes", "Heap after", { unit: "bytes", minor: true }),
          ]}
        />
      </Card>
      <Notes topics={["gc"]} />
      <Omissions about={["gc"]} />
    </>
  );
}
