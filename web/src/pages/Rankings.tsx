// The two tables that lead the terminal's summary too.
import { Card } from "../components/figures";
import { MetricAbsence } from "../components/MetricAbsence";
import { placeColumn } from "../components/Place";
import { field, Table } from "../components/Table";
import type { Answer } from "../filter/narrowSummary";
import { amount, percent } from "../format";
import { isRough, metricNamed, useReport, usualMetric } from "../profile";
import { useRoute } from "../route";

function after({ ranksSteady }: Answer): string {
  return ranksSteady ? " after start-up" : "";
}

export function OwnCode({ answer }: { answer: Answer }) {
  const report = useReport();
  const wall = metricNamed(report, "wall");
  if (!wall || wall.distorted || answer.ownCode.length === 0) return null;
  const figure = { unit: wall.unit, estimated: isRough(wall) };
  return (
    <Card title={`Your code, by total wall time${after(answer)}`}>
      <Table
        id="own"
        rows={answer.ownCode}
        sort="total"
        pageSize={5}
        columns={[
          placeColumn(report.byId, report.run.hasLines ? "Function and hottest line" : "Function"),
          {
            key: "callee",
            title: "Mostly in",
            value: ({ callee_fn }) => report.byId.get(callee_fn ?? NaN)?.name ?? "(itself)",
          },
          {
            key: "line_total",
            title: "That line",
            value: ({ line, line_total }) => (line ? line_total : null),
            minor: true,
            ...figure,
          },
          field("total", "Total", { ...figure, shareOf: answer.rankedNs }),
        ]}
      />
    </Card>
  );
}

function Startup({ answer, wholeNs }: { answer: Answer; wholeNs: number }) {
  const route = useRoute();
  return (
    <p class="faint" id="startup" data-value={answer.startupNs}>
      Start-up took {amount(answer.startupNs, "ns")} ({percent(answer.startupNs, wholeNs)}) in
      imports and loading{answer.ranksSteady && ", and is left out of these shares"}.{" "}
      <button class="clear" onClick={() => route.set({ stage: "steady" })}>
        Hide it on every page
      </button>
    </p>
  );
}

export function AllCode({ answer }: { answer: Answer }) {
  const report = useReport();
  const [ranking, wall] = [usualMetric(report), metricNamed(report, "wall")];
  if (!ranking) return null;
  const isByTime = ranking === wall;
  return (
    <Card title={`All code, by ${isByTime ? "self wall time" : ranking.title}${after(answer)}`}>
      <MetricAbsence metric={ranking} />
      <Table
        id="hottest"
        rows={[...answer.hottest].sort((a, b) => (b.calls ?? 0) - (a.calls ?? 0))}
        sort="self"
        pageSize={8}
        columns={[
          placeColumn(report.byId, "Function"),
          {
            key: "self",
            title: isByTime ? "Self" : "Calls",
            unit: ranking.unit,
            shareOf: isByTime ? answer.rankedNs : answer.rankedCalls,
            value: ({ self }) => self,
            estimated: ({ fn }) => isRough(ranking, report.byId.get(fn)),
          },
          {
            key: "calls",
            title: "Calls",
            unit: "count",
            value: ({ calls }) => (isByTime ? calls : null),
            estimated: isRough(metricNamed(report, "calls")),
          },
        ]}
      />
      {wall && answer.startupNs > 0 && <Startup answer={answer} wholeNs={wall.sum} />}
    </Card>
  );
}
