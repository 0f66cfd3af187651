import { useMemo } from "preact/hooks";
import { MetricSelect, Search, Select } from "../components/controls";
import { Swatch } from "../components/figures";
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
import { isRough, useMetric, useReport } from "../profile";
import { useRoute } from "../route";

function Graph({ metric }: { metric: Metric }) {
  const { tree, byId: functions, breakdown, tiers } = useReport();
  const route = useRoute();
  const inverted = useInverted();
  const colour = route.get("colour") || (breakdown.compiled > 0 ? "tier" : "file");
  const graph = useMemo(
    () => graphOf({ tree, functions, metrics: [metric], inverted }),
    [metric, inverted],
  );

  const present = new Set([...functions.values()].map(({ part }) => part));
  const hasTiers = tiers.length > 0;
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
      <Flame
        graph={graph}
        colour={colour !== "tier" ? byFile : hasTiers ? byKnownTier : byTier}
        figures={figures}
      />
      <Omissions about={["paths"]} />
    </section>
  );
}

export function FlameGraph() {
  const metric = useMetric();
  return metric ? <Graph metric={metric} /> : <Unrecorded features={["calls", "samples"]} />;
}
