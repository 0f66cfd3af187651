import { useCallback, useMemo } from "preact/hooks";
import { MetricSelect, Search, Switch } from "../components/controls";
import { Card, Stats, Swatch } from "../components/figures";
import { Omissions } from "../components/Notes";
import { Place, placeColumn } from "../components/Place";
import { field, Table } from "../components/Table";
import type { Change, DiffData, Metric } from "../data";
import { byChange } from "../flame/colours";
import { Direction, useInverted } from "../flame/Direction";
import { Flame } from "../flame/Flame";
import { graphOf, type Frame } from "../flame/frames";
import { amount, change, percent, plural, type Unit } from "../format";
import { isRough, matches, metricNamed, useMetric, useProfile, type Fn } from "../profile";
import { useRoute } from "../route";

function useComparison(): { data: DiffData; before: Metric; after: Metric } {
  const { data } = useProfile();
  const after = useMetric();
  if ("run" in data || !after) throw new Error("The page compares nothing");
  return { data, after, before: metricNamed({ metrics: data.oldMetrics }, after.name) ?? after };
}

function relative(before: number, after: number): string {
  if (before === after) return "same";
  if (!before || !after) return before ? "gone" : "new";
  return (after > before ? "+" : "−") + percent(Math.abs(after - before), before);
}

function Verdict({ data, after }: { data: DiffData; after: Metric }) {
  const verdict = data.verdicts[after.name];
  if (!verdict) return null;
  const { significant, significantCount, noise, drift } = verdict;
  const [leading] = (data.totalChanges[after.name] ?? []).filter((row) => row.significant);
  return (
    <p id="verdict">
      <strong>
        {significant
          ? "The whole program changed beyond noise."
          : significantCount > 0 || leading
            ? "The whole program is within noise."
            : "No change beyond noise."}
      </strong>{" "}
      {leading && (
        <>
          In your code it arose in <Place fn={leading.fn} line={null} />:{" "}
          {change(leading.new - leading.old, after.unit)} with its callees.{" "}
        </>
      )}
      {significantCount > 0 && `${plural(significantCount, "function")} changed beyond noise. `}
      {noise > 0 && `The total can move by ${amount(noise, after.unit)} by chance. `}
      {drift !== 0 &&
        `A change of ${drift > 0 ? "+" : "−"}${Math.round(100 * Math.abs(drift))}%, common to most functions, is put down to the machine.`}
    </p>
  );
}

function Totals({ before, after }: { before: Metric; after: Metric }) {
  const { data } = useComparison();
  const { unit, title } = after;
  const difference = after.sum - before.sum;
  return (
    <>
      {data.filter && (
        <p id="active">
          Filtered by <code>{data.filter}</code>
        </p>
      )}
      {data.unlikeness.length > 0 && (
        <p class="warning" id="unlike">
          <strong>The recordings differ:</strong> {data.unlikeness.join("; ")}.
        </p>
      )}
      <Stats
        stats={[
          [`Old ${title}`, before.sum, unit, isRough(before)],
          [`New ${title}`, after.sum, unit, isRough(after)],
          [
            `Change (${relative(before.sum, after.sum)})`,
            difference,
            unit,
            isRough(before) || isRough(after),
          ],
        ]}
      />
      <Verdict data={data} after={after} />
    </>
  );
}

function describe([before, after]: [number, number], unit: Unit) {
  return (
    <>
      {amount(before, unit)} → {amount(after, unit)}{" "}
      <strong class={after > before ? "worse" : after < before ? "better" : ""}>
        {change(after - before, unit)} ({relative(before, after)})
      </strong>
    </>
  );
}

export function DiffFlame() {
  const { functions } = useProfile();
  const { data, before, after } = useComparison();
  const inverted = useInverted();
  const oldWidths = useRoute().get("widths") === "old";
  const graph = useMemo(() => {
    const metrics = oldWidths ? [before, after] : [after, before];
    return graphOf({ tree: data.tree, functions, metrics, inverted });
  }, [after, inverted, oldWidths]);
  const pair = ({ totals: [first = 0, second = 0] }: Frame): [number, number] =>
    oldWidths ? [first, second] : [second, first];
  const colour = useCallback((_: Fn, frame: Frame) => byChange(...pair(frame)), [oldWidths]);
  return (
    <>
      <Totals before={before} after={after} />
      <section class="card">
        <div class="toolbar">
          <MetricSelect metric={after} />
          <Direction />
          <Switch
            label="Widths"
            setting="widths"
            value={oldWidths ? "old" : ""}
            options={[
              ["", "New widths"],
              ["old", "Old widths"],
            ]}
          />
          <Search />
        </div>
        <ul class="legend faint">
          <li>
            <Swatch colour="more" />
            More than before
          </li>
          <li>
            <Swatch colour="less" />
            Less than before
          </li>
          <li>Old widths show the paths that are gone.</li>
        </ul>
        <Flame
          graph={graph}
          colour={colour}
          figures={(frame) => describe(pair(frame), after.unit)}
        />
        <Omissions about={["paths"]} />
      </section>
    </>
  );
}

function noteOn({ significant, old, net, change, was }: Change & { change: number }): string {
  const hasDrifted = old > 0 && Math.abs(change - net) >= old / 100;
  return [
    !significant ? "within noise" : hasDrifted && `${relative(old, old + net)} without drift`,
    was && `was ${was}`,
  ]
    .filter(Boolean)
    .join("; ");
}

function ChangeTable({ id, changes, cost }: { id: string; changes: Change[]; cost: string }) {
  const { functions } = useProfile();
  const { before, after } = useComparison();
  const search = useRoute().get("search");
  const { unit } = after;
  const rows = changes
    .filter((row) => {
      const fn = functions.get(row.fn);
      return fn && matches(fn, search);
    })
    .map((row) => ({ ...row, change: row.new - row.old }));
  return (
    <Table
      id={id}
      rows={rows}
      pageSize={cost === "self" ? 50 : 10}
      empty="No function changed."
      columns={[
        placeColumn(functions, "Function"),
        {
          key: "verdict",
          title: "Verdict",
          value: noteOn,
        },
        field("old", `Old ${cost}`, { unit, minor: true }),
        field("new", `New ${cost}`, { unit, minor: true }),
        field("change", "Change", {
          unit,
          signed: true,
          estimated: isRough(before) || isRough(after),
        }),
        {
          key: "noise",
          title: "Noise",
          unit,
          minor: true,
          value: ({ noise }) => noise || null,
        },
        {
          key: "relative",
          title: "Relative",
          unit: "count",
          value: (row) => row.change / Math.max(row.old, 1),
          render: (row) => relative(row.old, row.new),
        },
      ]}
    />
  );
}

export function Changes() {
  const { data, before, after } = useComparison();
  const totals = data.totalChanges[after.name] ?? [];
  return (
    <>
      <Totals before={before} after={after} />
      <div class="toolbar">
        <MetricSelect metric={after} />
        <Search />
      </div>
      {totals.length > 0 && (
        <Card title="Your code, with its callees">
          <ChangeTable id="totals" changes={totals} cost="total" />
        </Card>
      )}
      <Card title="All code, by itself">
        <ChangeTable id="changes" changes={data.changes[after.name] ?? []} cost="self" />
        <Omissions about={["functions"]} />
      </Card>
    </>
  );
}
