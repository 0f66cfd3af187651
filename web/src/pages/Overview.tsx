import { Card, Split, Stats, type Stat } from "../components/figures";
import { Sentences } from "../components/Notes";
import { Place } from "../components/Place";
import { field, Table } from "../components/Table";
import type { Finding } from "../data";
import { amount, count } from "../format";
import { largest } from "../numbers";
import { parts, partTitles } from "../parts";
import { metricNamed, profilerFn, selfOf, useReport } from "../profile";
import { FunctionTable } from "./Functions";
import { reportedCompileTime } from "./Jit";

function FindingRow({ finding: { rule, fn, line, share, what, advice } }: { finding: Finding }) {
  return (
    <article class="finding" data-rule={rule}>
      <strong>{share === null ? "!" : `${Math.round(100 * share)}%`}</strong>
      <div>
        <h3>{what}</h3>
        <p class="faint">{advice}</p>
        {fn !== null && <Place fn={fn} line={line} />}
      </div>
    </article>
  );
}

function Headline() {
  const report = useReport();
  const sumOf = (title: string, name: string): Stat => {
    const metric = metricNamed(report, name);
    return [title, metric?.sum, metric?.unit ?? "count", metric?.estimated];
  };
  return (
    <Stats
      stats={[
        ["Elapsed", report.run.durationNs, "ns"],
        sumOf("CPU time", "cpu"),
        sumOf("Calls", "calls"),
        sumOf("Samples", "samples"),
        sumOf("Allocated", "alloc-bytes"),
        ["Peak resident", largest(report.timeline, (row) => row.rss_bytes) || null, "bytes"],
        ["Profiler's cost", selfOf(metricNamed(report, "wall"), report.byId.get(profilerFn)), "ns"],
      ]}
    />
  );
}

function About() {
  const { run, processes, notes, losses, omissions } = useReport();
  const facts = {
    Runtime: [...new Set(processes.map(({ runtime }) => runtime))].join(", "),
    Recorded: run.recorded.join(", "),
    Started: new Date(run.startMs).toLocaleString(),
  };
  const unfinished = processes.filter(({ ending }) => !ending).map(({ pid }) => pid);
  const paused = largest(processes, ({ paused_ns }) => paused_ns);
  const caveats = [
    ...run.warnings,
    ...(paused ? [`Recording was paused for ${amount(paused, "ns")}.`] : []),
    ...(run.filtered ? ["A filter was applied, so this is part of the profile."] : []),
    ...(unfinished.length > 0
      ? [
          `The last moments may be missing, for a process did not end cleanly: ${unfinished.slice(0, 10).join(", ")}.`,
        ]
      : []),
    ...losses.map((loss) => `Lost: ${count(loss.count)} ${loss.what}.`),
    ...notes.map(({ text }) => text),
  ];
  return (
    <Card title="About this profile">
      <dl class="facts">
        {Object.entries(facts).map(([title, text]) => (
          <>
            <dt class="faint">{title}</dt>
            <dd>{text}</dd>
          </>
        ))}
      </dl>
      <Sentences id="caveats" sentences={caveats} />
      <Sentences id="omissions" sentences={omissions} />
    </Card>
  );
}

export function Overview() {
  const report = useReport();
  const wall = metricNamed(report, "wall");
  const compiling = report.breakdown.compiler > 0 ? null : reportedCompileTime(report.jitTotals);
  const guessed = [...report.byId.values()].some(({ estimated }) => estimated);
  const slices = parts.map((part) => ({
    title: partTitles[part] + (part === "collector" && guessed ? " (estimated)" : ""),
    colour: part,
    value: report.breakdown[part],
  }));
  return (
    <>
      <Headline />
      {wall && wall.sum > 0 && (
        <Card
          title="Where the run went"
          hint="Wall time of all threads, without the profiler's own cost. Waiting is time off the CPU."
        >
          <Split slices={slices} unit="ns" />
          {compiling && (
            <p class="faint">
              The compiler took {amount(compiling, "ns")} of this, at moments that the runtime does
              not report.
            </p>
          )}
          {report.breakdown.waiting * 2 > wall.sum && (
            <div class="on-cpu">
              <p class="faint">The time on the CPU alone:</p>
              <Split slices={slices.filter(({ colour }) => colour !== "waiting")} unit="ns" />
            </div>
          )}
        </Card>
      )}
      <Card title="Findings">
        {report.findings.map((finding) => (
          <FindingRow finding={finding} />
        ))}
        {report.findings.length === 0 && (
          <p class="faint">Nothing stands out in what was recorded.</p>
        )}
      </Card>
      <div class="columns">
        {wall && (
          <Card title="Hottest functions">
            <FunctionTable id="hottest" metric={wall} pageSize={10} brief />
          </Card>
        )}
        <div class="stack">
          {report.phases.length > 0 && (
            <Card title="Runtime phases">
              <Table
                id="phases"
                rows={report.phases}
                columns={[
                  field("name", "Phase"),
                  field("parent", "Inside", { minor: true }),
                  field("count", "Count", { unit: "count" }),
                  field("self_ns", "Self", { unit: "ns" }),
                  field("total_ns", "Total", { unit: "ns" }),
                ]}
              />
            </Card>
          )}
          <About />
        </div>
      </div>
    </>
  );
}
