import { Bar, Card, Stats, type Stat } from "../components/figures";
import { kindTitles, UnseenEvents } from "../components/JitKinds";
import { Notes, Omissions } from "../components/Notes";
import { Place, placeColumn } from "../components/Place";
import { field, Table } from "../components/Table";
import type { Part } from "../data";
import { breakdownOf, tiersOf } from "../filter/narrowRuntime";
import type { Amount } from "../format";
import { groupBy, sum } from "../numbers";
import { isRough, metricNamed, selfOf, useReport } from "../profile";
import { addUp, type Entry } from "../tables";
import { Counters } from "./Counters";

/** What a runtime gives as a total, when it cannot say at which moments it compiled. */
export function reportedCompileTime(events: Entry[]): Amount {
  return sum(events, ({ kind, amount }) => (kind === "compiled" ? amount : 0)) || null;
}

function Reason({ event }: { event: Entry }) {
  const { label: reason, cause_fn, cause_line, fn, line } = event;
  return (
    <>
      {reason}
      {cause_fn !== null && (cause_fn !== fn || cause_line !== line) && (
        <span class="faint">
          {" "}
          at <Place fn={cause_fn} line={cause_line} />
        </span>
      )}
    </>
  );
}

const placeAndReason = (event: Entry) => [
  event.fn,
  event.line,
  event.label,
  event.cause_fn,
  event.cause_line,
  event.tier,
];

function Tiers() {
  const report = useReport();
  if (!Object.values(report.tierParts).includes("compiled") && !report.breakdown.compiler) {
    return null;
  }
  const aborts = addUp(
    report.jitEvents.filter(({ kind }) => kind === "abort"),
    placeAndReason,
  ).sort((a, b) => b.count - a.count);
  const rows = [...groupBy(tiersOf(report), ({ fn }) => fn)]
    .map(([fn, tiers]) => {
      const time = (...parts: (Part | undefined)[]) =>
        sum(tiers, (row) => (parts.includes(report.tierParts[row.tier]) ? row.self_ns : 0));
      const calls = selfOf(metricNamed(report, "calls"), report.byId.get(fn));
      return {
        fn,
        calls,
        interpreted: time("interpreter", "specialised"),
        compiled: time("compiled"),
      };
    })
    .filter(({ interpreted, compiled }) => interpreted + compiled > 0);
  const wall = metricNamed(report, "wall");
  const [shareOf, estimated] = [wall?.sum, isRough(wall)];
  const obstacle = (id: number) => aborts.find(({ fn, cause_fn }) => fn === id || cause_fn === id);
  return (
    <Card
      title="Interpreted and compiled"
      hint={!wall?.distorted && "Hot code that stays interpreted comes first."}
    >
      <Table
        id="tiers"
        rows={rows}
        sort={wall?.distorted ? "calls" : "interpreted"}
        pageSize={10}
        columns={[
          placeColumn(report.byId, "Function"),
          {
            key: "obstacle",
            title: "What stopped the compiler",
            minor: true,
            value: ({ fn }) => obstacle(fn)?.label ?? null,
          },
          {
            key: "mix",
            title: "Mix",
            minor: true,
            value: ({ interpreted, compiled }) => (compiled / (interpreted + compiled)).toFixed(3),
            render: ({ interpreted, compiled }) => (
              <Bar
                slices={[
                  { title: "Interpreted", colour: "interpreter", value: interpreted },
                  { title: "Compiled", colour: "compiled", value: compiled },
                ]}
              />
            ),
          },
          field("interpreted", "Interpreted", { unit: "ns", shareOf, estimated }),
          field("compiled", "Compiled", { unit: "ns", estimated }),
          field("calls", "Calls", { unit: "count" }),
        ]}
      />
    </Card>
  );
}

export function Jit() {
  const report = useReport();
  const { jitEvents, byId } = report;
  const breakdown = breakdownOf(report);
  const estimated = isRough(metricNamed(report, "deopts"));
  const totals = new Map(
    addUp(jitEvents, ({ kind }) => [kind]).map(({ kind, count }) => [kind, count]),
  );
  const kinds = Object.entries(kindTitles).filter(([kind]) => totals.has(kind));
  return (
    <>
      <Stats
        stats={[
          breakdown.compiler > 0
            ? ["CPU time compiling", breakdown.compiler, "ns"]
            : ["Time compiling", reportedCompileTime(jitEvents), "ns"],
          ...kinds.map(([kind, title]): Stat => [title, totals.get(kind), "count", estimated]),
        ]}
      />
      <Tiers />
      {kinds
        .sort(([a], [b]) => Number(a === "compiled") - Number(b === "compiled"))
        .map(([kind, title]) => (
          <Card title={title}>
            <Table
              id={`jit-${kind}`}
              rows={addUp(
                jitEvents.filter((event) => event.kind === kind),
                placeAndReason,
              )}
              sort="count"
              pageSize={8}
              columns={[
                placeColumn(byId),
                {
                  key: "reason",
                  title: "Reason",
                  value: ({ label }) => label,
                  render: (event) => <Reason event={event} />,
                },
                field("count", "Count", { unit: "count", estimated, shareOf: totals.get(kind) }),
                field("tier", "Tier", { minor: true }),
                {
                  key: "time",
                  title: "Time",
                  unit: "ns",
                  minor: true,
                  value: ({ amount }) => amount || null,
                },
              ]}
            />
          </Card>
        ))}
      <UnseenEvents />
      <Counters />
      <Notes topics={["jit"]} />
      <Omissions about={["jit"]} />
    </>
  );
}
