import { Bar, Card, Stats, type Stat } from "../components/figures";
import { Notes, Omissions } from "../components/Notes";
import { Place, placeColumn } from "../components/Place";
import { field, Table } from "../components/Table";
import type { Amount } from "../format";
import { groupBy, sum } from "../numbers";
import { metricNamed, useReport } from "../profile";
import type { Rows } from "../tables";
import { Counters } from "./Counters";

const kindTitles: Record<string, string> = {
  compiled: "Compilations",
  abort: "Aborts",
  blacklisted: "Blacklisted",
  one: "Deoptimisations",
  all: "Invalidations",
  osr: "On-stack replacements",
  trap: "Traps",
  generic: "Generic instructions",
  specialised: "Specialised instructions",
};

/** What a runtime gives as a total, when it cannot say at which moments it compiled. */
export function reportedCompileTime(totals: Rows["jitTotals"][]): Amount {
  return totals.find(({ kind }) => kind === "compiled")?.time_ns || null;
}

function Reason({ event }: { event: Rows["jitEvents"] }) {
  const { reason, cause_fn, cause_line, fn, line } = event;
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

function Tiers() {
  const report = useReport();
  if (!report.tiers.some(({ tier }) => tier.startsWith("jit")) && !report.breakdown.compiler) {
    return null;
  }
  const aborts = report.jitEvents.filter(({ kind }) => kind === "abort");
  const rows = [...groupBy(report.tiers, ({ fn }) => fn)]
    .map(([fn, tiers]) => {
      const time = (prefix: string) =>
        sum(tiers, (row) => (row.tier.startsWith(prefix) ? row.self_ns : 0));
      return { fn, interpreted: time("interp"), compiled: time("jit") };
    })
    .filter(({ interpreted, compiled }) => interpreted + compiled > 0);
  const shareOf = metricNamed(report, "wall")?.sum;
  const obstacle = (id: number) => aborts.find(({ fn, cause_fn }) => fn === id || cause_fn === id);
  return (
    <Card title="Interpreted and compiled" hint="Hot code that stays interpreted comes first.">
      <Table
        id="tiers"
        rows={rows}
        sort="interpreted"
        pageSize={10}
        columns={[
          placeColumn(report.byId, "Function"),
          {
            key: "obstacle",
            title: "What stopped the compiler",
            minor: true,
            value: ({ fn }) => obstacle(fn)?.reason ?? null,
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
          field("interpreted", "Interpreted", { unit: "ns", shareOf }),
          field("compiled", "Compiled", { unit: "ns" }),
        ]}
      />
    </Card>
  );
}

export function Jit() {
  const { jitTotals, jitEvents, byId, breakdown } = useReport();
  const totals = new Map(jitTotals.map(({ kind, count }) => [kind, count]));
  const kinds = Object.entries(kindTitles).filter(([kind]) => totals.has(kind));
  return (
    <>
      <Stats
        stats={[
          breakdown.compiler > 0
            ? ["CPU time compiling", breakdown.compiler, "ns"]
            : ["Time compiling", reportedCompileTime(jitTotals), "ns"],
          ...kinds.map(([kind, title]): Stat => [title, totals.get(kind), "count"]),
        ]}
      />
      <Tiers />
      {kinds
        .sort(([a], [b]) => Number(a === "compiled") - Number(b === "compiled"))
        .map(([kind, title]) => (
          <Card title={title}>
            <Table
              id={`jit-${kind}`}
              rows={jitEvents.filter((event) => event.kind === kind)}
              sort="count"
              pageSize={8}
              columns={[
                placeColumn(byId),
                {
                  key: "reason",
                  title: "Reason",
                  value: ({ reason }) => reason,
                  render: (event) => <Reason event={event} />,
                },
                field("count", "Count", { unit: "count", shareOf: totals.get(kind) }),
              ]}
            />
          </Card>
        ))}
      <Counters />
      <Notes topics={["jit"]} />
      <Omissions about={/JIT|tier|counters|histograms/} />
    </>
  );
}
