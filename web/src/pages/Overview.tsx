import { useMemo } from "preact/hooks";
import { Card, Split, Stats, type Stat } from "../components/figures";
import { Sentences } from "../components/Notes";
import { Place } from "../components/Place";
import { field, Table } from "../components/Table";
import type { Finding } from "../data";
import { findingsOf } from "../filter/chosen";
import { AskTheCommand } from "../filter/FilterBar";
import { breakdownOf, phasesOf } from "../filter/narrowRuntime";
import { answerOf, type Answer } from "../filter/narrowSummary";
import { amount, count } from "../format";
import { largest } from "../numbers";
import { parts, partTitles } from "../parts";
import { isRough, metricNamed, profilerFn, selfOf, useReport } from "../profile";
import { reportedCompileTime } from "./Jit";
import { AllCode, OwnCode } from "./Rankings";
import { RegionTable, useRegions } from "./Regions";
import { LockHolders, StateSplit } from "./States";
import { AwaitSites } from "./Tasks";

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

function Headline({ answer }: { answer: Answer }) {
  const report = useReport();
  const peak = largest(report.timeline, (row) => row.peak_rss_bytes);
  const together = (!report.narrowed && report.summary.residentTogether) || 0;
  const wall = metricNamed(report, "wall");
  const cost = selfOf(wall, report.byId.get(profilerFn)) ?? 0;
  // As in the terminal. Without hooks most of the cost is not told apart, so a small one misleads.
  const isCostKnown = report.run.recorded.includes("calls") || cost > (wall?.sum ?? 0) / 200;
  const sumOf = (title: string, name: string): Stat => {
    const metric = metricNamed(report, name);
    return [title, metric?.sum, metric?.unit ?? "count", isRough(metric)];
  };
  return (
    <Stats
      stats={[
        ["Elapsed", answer.elapsedNs, "ns", answer.elapsedEstimated],
        ["CPU time", answer.cpuNs, "ns", answer.cpuEstimated],
        sumOf("Calls", "calls"),
        sumOf("Samples", "samples"),
        sumOf("Allocated", "alloc-bytes"),
        [
          "Peak resident",
          peak || null,
          "bytes",
          false,
          together > peak ? `${amount(together, "bytes")} in all` : "",
        ],
        ["Profiler's cost", isCostKnown && !report.narrowed ? cost : null, "ns"],
      ]}
    />
  );
}

function About() {
  const { run, processes, notes, losses, omissions } = useReport();
  const facts = {
    Runtime: [...new Set(processes.map(({ runtime }) => runtime))].join(", "),
    Recorded: run.recorded.join(", "),
    Started: new Date(run.startMs + (run.onClock ? run.fromNs / 1e6 : 0)).toLocaleString(),
    ...(run.labels ? { Labels: run.labels } : {}),
  };
  const unfinished = processes.filter(({ ending }) => !ending).map(({ pid }) => pid);
  const paused = largest(processes, ({ paused_ns }) => paused_ns);
  const caveats = [
    ...run.warnings,
    ...(paused ? [`Recording was paused for ${amount(paused, "ns")}.`] : []),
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
      <Sentences id="omissions" sentences={omissions.map(({ text }) => text)} />
    </Card>
  );
}

function TimeByPart() {
  const report = useReport();
  const wall = metricNamed(report, "wall");
  const breakdown = useMemo(() => breakdownOf(report), [report]);
  if (!wall?.sum) return null;
  const estimated = isRough(wall);
  const compiling = breakdown.compiler > 0 ? null : reportedCompileTime(report.jitEvents);
  const guessed = [...report.byId.values()].some(({ estimated }) => estimated);
  const slices = parts.map((part) => ({
    title: partTitles[part] + (part === "collector" && guessed ? " (estimated)" : ""),
    colour: part,
    value: breakdown[part],
  }));
  return (
    <Card
      title="Where the run went"
      hint="Wall time of all threads, without the profiler's own cost. A busy machine adds time off the CPU."
    >
      <div class="stack tight" id="parts">
        <Split slices={slices} unit="ns" estimated={estimated} />
      </div>
      {compiling && (
        <p class="faint">
          The compiler took {amount(compiling, "ns")} of this, at moments that the runtime does not
          report.
        </p>
      )}
      {breakdown.waiting * 2 > wall.sum && (
        <div class="on-cpu">
          <p class="faint">The time on the CPU alone:</p>
          <Split
            slices={slices.filter(({ colour }) => colour !== "waiting")}
            unit="ns"
            estimated={estimated}
          />
        </div>
      )}
    </Card>
  );
}

function Findings() {
  const findings = findingsOf(useReport());
  return (
    <Card title="Findings">
      {!findings && <AskTheCommand figures="findings" view="findings" />}
      {findings?.map((finding) => (
        <FindingRow finding={finding} />
      ))}
      {findings?.length === 0 && <p class="faint">Nothing stands out in what was recorded.</p>}
    </Card>
  );
}

export function Overview() {
  const report = useReport();
  const answer = useMemo(() => answerOf(report), [report]);
  const phases = useMemo(() => phasesOf(report), [report]);
  const regions = useRegions();
  const wall = metricNamed(report, "wall");
  const estimated = isRough(wall);
  return (
    <>
      <Headline answer={answer} />
      <OwnCode answer={answer} />
      {report.durations.length > 0 && regions.length > 0 && (
        <Card title="Requests and regions">
          <RegionTable rows={regions} pageSize={5} />
        </Card>
      )}
      <AwaitSites brief />
      <Findings />
      <div class="columns">
        <AllCode answer={answer} />
        <div class="stack">
          {report.run.hasStates && <StateSplit />}
          <TimeByPart />
        </div>
      </div>
      <div class="columns">
        <LockHolders />
        {phases.length > 0 && (
          <Card title="Runtime phases">
            <Table
              id="phases"
              rows={phases}
              columns={[
                field("name", "Phase"),
                field("parent", "Inside", { minor: true }),
                field("count", "Count", { unit: "count" }),
                field("self_ns", "Self", { unit: "ns", estimated }),
                field("total_ns", "Total", { unit: "ns", estimated }),
              ]}
            />
          </Card>
        )}
      </div>
      <About />
    </>
  );
}
