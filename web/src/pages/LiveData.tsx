import { Chart } from "../components/Chart";
import { Select, useProcessChoice } from "../components/controls";
import { Card } from "../components/figures";
import { placeColumn } from "../components/Place";
import { field, Table } from "../components/Table";
import { amount } from "../format";
import { groupBy, sum } from "../numbers";
import { useReport } from "../profile";
import { useRoute } from "../route";
import type { Rows } from "../tables";

type Census = Rows["censuses"];

function growthBetween(live: Rows["live"][], before: Census, after: Census) {
  const rows = live.filter(({ census }) => census === before.id || census === after.id);
  const places = groupBy(rows, ({ fn, line, type }) => JSON.stringify([fn, line, type]));
  const sign = ({ census }: Rows["live"]) =>
    Number(census === after.id) - Number(census === before.id);
  return [...places.values()]
    .map((group) => ({
      ...group[0],
      count: sum(group, (row) => sign(row) * row.count),
      bytes: sum(group, (row) => sign(row) * row.bytes),
    }))
    .filter(({ count, bytes }) => count || bytes);
}

export function LiveData({ estimated }: { estimated?: boolean }) {
  const { censuses, live, byId, run } = useReport();
  const route = useRoute();
  const [process, processSelect] = useProcessChoice(censuses);
  const own = censuses.filter((census) => census.process === process);
  const detailed = new Set(live.map(({ census }) => census));
  const choices = own.filter(({ id }) => detailed.has(id));
  const chosen = (setting: string) => choices.find(({ id }) => String(id) === route.get(setting));
  const timed = choices.filter(({ reason }) => reason === "timer" || reason === "request");
  const span = timed.length > 1 ? timed : choices;

  const shown = chosen("census") ?? choices.find(({ reason }) => reason === "peak") ?? span.at(-1);
  const [before, after] = [chosen("since") ?? span[0], chosen("until") ?? span.at(-1)];
  const select = (label: string, setting: string, census: Census) => (
    <Select
      label={label}
      setting={setting}
      value={String(census.id)}
      options={choices.map(({ id, reason, time_ns, bytes }) => [
        String(id),
        `${reason} at ${amount(time_ns, "ns")}: ${amount(bytes, "bytes")}`,
      ])}
    />
  );
  const identity = [placeColumn(byId, "Allocated at"), field("type", "Type")];

  return (
    <>
      <Card title="Live data">
        <div class="toolbar">
          {processSelect}
          {shown && select("Census", "census", shown)}
        </div>
        <Table
          id="live"
          rows={live.filter(({ census }) => census === shown?.id)}
          sort="bytes"
          pageSize={10}
          columns={[
            ...identity,
            field("count", "Objects", { unit: "count", estimated, minor: true }),
            field("bytes", "Bytes", { unit: "bytes", estimated, shareOf: shown?.bytes }),
          ]}
        />
      </Card>
      <Card
        title="Growth"
        hint={timed.length < 2 && "To follow a leak, take more censuses with --census SECONDS."}
      >
        {own.length > 2 && (
          <Chart
            times={own.map(({ time_ns }) => time_ns)}
            series={[{ label: "Live", colour: "accent", values: own.map(({ bytes }) => bytes) }]}
            unit="bytes"
            end={run.durationNs}
          />
        )}
        {before && after && choices.length > 1 && (
          <>
            <div class="toolbar">
              {select("From", "since", before)}
              {select("to", "until", after)}
            </div>
            <Table
              id="growth"
              rows={growthBetween(live, before, after)}
              sort="bytes"
              pageSize={10}
              empty="No change."
              columns={[
                ...identity,
                field("count", "Objects", { unit: "count", estimated, signed: true, minor: true }),
                field("bytes", "Bytes", { unit: "bytes", estimated, signed: true }),
              ]}
            />
          </>
        )}
      </Card>
    </>
  );
}
