import { useMemo } from "preact/hooks";
import { MetricSelect, Search, Select } from "../components/controls";
import { Card, Swatch } from "../components/figures";
import { MetricAbsence } from "../components/MetricAbsence";
import { Omissions } from "../components/Notes";
import { Unrecorded } from "../components/Unrecorded";
import type { Metric } from "../data";
import { byFile, byKnownTier, byTier } from "../flame/colours";
import { Direction, useInverted } from "../flame/Direction";
import { Flame } from "../flame/Flame";
import { graphOf, width, type Frame } from "../flame/frames";
import { amount, percent } from "../format";
import { parts, partTitles } from "../parts";
import { isRough, metricNamed, useMetric, useReport } from "../profile";
import { useRoute } from "../route";

function useColouring(): string {
  const { breakdown } = useReport();
  return useRoute().get("colour") || (breakdown.compiled > 0 ? "tier" : "file");
}

function Graph({ metric, setting }: { metric: Metric; setting: string }) {
  const { tree, byId: functions, tiers } = useReport();
  const inverted = useInverted();
  const colour = useColouring() !== "tier" ? byFile : tiers.length > 0 ? byKnownTier : byTier;
  const graph = useMemo(
    () => graphOf({ tree, functions, metrics: [metric], inverted }),
    [metric, inverted],
  );
  const figure = (value: number) => (
    <>
      <strong>
        {isRough(metric) && "~"}
        {amount(value, metric.unit)}
      </strong>{" "}
      {percent(value, width(graph.root))}
    </>
  );
  const figures = (frame: Frame) =>
    inverted ? (
      figure(width(frame))
    ) : (
      <>
        Total {figure(width(frame))} · Self {figure(frame.selves[0] ?? 0)}
      </>
    );
  return <Flame graph={graph} colour={colour} figures={figures} setting={setting} />;
}

function MainGraph({ metric }: { metric: Metric }) {
  const { byId: functions, tiers } = useReport();
  const colour = useColouring();
  const present = new Set([...functions.values()].map(({ part }) => part));
  const hasTiers = tiers.length > 0;
  return (
    <section class="card">
      <div class="toolbar">
        <MetricSelect metric={metric} />
        <Direction />
        <Select
          label="Colour"
          setting="colour"
          value={colour}
          options={[
            ["file", "by file"],
            ["tier", "by tier"],
          ]}
        />
        <Search />
      </div>
      {colour === "tier" && (
        <ul class="legend faint">
          {parts.map((part) =>
            present.has(part) ? (
              <li>
                <Swatch colour={hasTiers && part === "script" ? "unknown" : part} />
                {hasTiers && part === "script" ? "Tier not known" : partTitles[part]}
              </li>
            ) : null,
          )}
        </ul>
      )}
      <MetricAbsence metric={metric} />
      <Graph metric={metric} setting="zoom" />
      <Omissions about={["paths"]} />
    </section>
  );
}

/**
 * A thread's time says little about its tasks. So until the user chooses a metric, the graph of
 * awaits is shown too.
 */
export function FlameGraph() {
  const metric = useMetric();
  const route = useRoute();
  const awaited = metricNamed(useReport(), "await");
  if (!metric) return <Unrecorded features={["calls", "samples"]} />;
  return (
    <>
      <MainGraph metric={metric} />
      {awaited && awaited.sum > 0 && !route.get("metric") && (
        <Card
          title="Await time"
          hint="Where tasks were suspended. It is no part of the time above."
        >
          <Graph metric={awaited} setting="await-zoom" />
        </Card>
      )}
    </>
  );
}
