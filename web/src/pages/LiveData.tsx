import { Chart } from "../components/Chart";
import { Select, useProcessChoice } from "../components/controls";
import { Card } from "../components/figures";
import { placeColumn } from "../components/Place";
import { field, Table } from "../components/Table";
import type { Census, GrowthSpan } from "../data";
import { amount, change, plural } from "../format";
import { groupBy, sum } from "../numbers";
import { useReport } from "../profile";
import { useRoute } from "../route";
import { addUp, type Entry } from "../tables";
import { byLine, originColumns } from "./origins";

function growthOver(live: Entry[], spans: GrowthSpan[]): Entry[] {
  const signs = new Map<number | null, number>();
  for (const { before, after } of spans) {
    if (before !== after) signs.set(before, -1).set(after, 1);
  }
  const fromStart = new Set(
    spans.filter(({ before }) => before === null).map(({ after }) => after),
  );
  const signed = live.flatMap((row) => {
    const sign = signs.get(row.census);
    if (!sign || (row.scope === null && fromStart.has(row.census))) return [];
    return [{ ...row, count: sign * row.count, amount: sign * row.amount }];
  });
  return addUp(signed, ({ fn, line, label }) => [fn, line, label]).filter(
    ({ count, amount }) => count || amount,
  );
}

/** Each census's size under the filter. */
export function useCensusBytes(): (census: Census) => number {
  const groups = groupBy(useReport().live, ({ census }) => census);
  return ({ id }) => sum(groups.get(id) ?? [], ({ amount }) => amount);
}

export function LiveData() {
  const { censuses, live, growth, holders, byId } = useReport();
  const route = useRoute();
  const bytesOf = useCensusBytes();
  const [charted, chartSelect] = useProcessChoice(censuses);
  const estimated = censuses.some((census) => census.estimated);
  const byProcess = [...groupBy(censuses, ({ process }) => process).values()];
  const isOneProcess = byProcess.length === 1;
  const chosen = (setting: string) =>
    isOneProcess ? censuses.find(({ id }) => String(id) === route.get(setting)) : undefined;

  const shown = byProcess.map(
    (own) =>
      chosen("census") ?? own.find(({ reason }) => reason === "peak") ?? own.at(-1) ?? own[0],
  );
  const shownIds = new Set(shown.map(({ id }) => id));
  const rows = live.filter(({ census }) => shownIds.has(census));
  const spans = growth.map(({ before, after }) => ({
    before: isOneProcess && route.get("since") === "start" ? null : (chosen("since")?.id ?? before),
    after: chosen("until")?.id ?? after,
  }));
  const grown = growthOver(live, spans);
  const total = sum(grown, ({ amount }) => amount);

  const options = censuses.map(
    (census) =>
      [
        String(census.id),
        `${census.reason} at ${amount(census.time_ns, "ns")}: ${amount(bytesOf(census), "bytes")}`,
      ] as const,
  );
  const series = censuses.filter(({ process }) => process === charted);
  const over = `Over ${plural(byProcess.length, "process", "processes")}. Filter by process to choose censuses.`;
  return (
    <>
      <Card title="Live data" hint={!isOneProcess && `At each process's peak. ${over}`}>
        {isOneProcess && (
          <div class="toolbar">
            <Select
              label="Census"
              setting="census"
              value={String(shown[0]?.id)}
              options={options}
            />
          </div>
        )}
        <Table
          id="live"
          rows={byLine(rows)}
          sort="amount"
          pageSize={10}
          columns={[
            ...originColumns(byId, "Allocated at"),
            field("count", "Objects", { unit: "count", estimated }),
            field("amount", "Bytes", {
              unit: "bytes",
              estimated,
              shareOf: sum(rows, (row) => row.amount),
            }),
          ]}
        />
      </Card>
      <Card
        title={
          <>
            Growth:{" "}
            <span id="grown" data-value={total}>
              {estimated && "~"}
              {change(total, "bytes")}
            </span>
          </>
        }
        hint={
          !isOneProcess
            ? over
            : spans[0]?.before === null &&
              "To follow a leak, take more censuses with --census SECONDS."
        }
      >
        <div class="toolbar">
          {isOneProcess && (
            <>
              <Select
                label="From"
                setting="since"
                value={String(spans[0]?.before ?? "start")}
                options={[["start", "the start"], ...options]}
              />
              <Select
                label="to"
                setting="until"
                value={String(spans[0]?.after)}
                options={options}
              />
            </>
          )}
          {series.length > 2 && chartSelect}
        </div>
        {series.length > 2 && (
          <Chart
            times={series.map(({ time_ns }) => time_ns)}
            series={[{ label: "Live", colour: "accent", values: series.map(bytesOf) }]}
            unit="bytes"
          />
        )}
        <Table
          id="growth"
          rows={byLine(grown)}
          sort="amount"
          pageSize={10}
          empty="No change."
          columns={[
            ...originColumns(byId, "Allocated at"),
            field("count", "Objects", { unit: "count", estimated, signed: true }),
            field("amount", "Bytes", { unit: "bytes", estimated, signed: true }),
          ]}
        />
      </Card>
      {holders.length > 0 && (
        <Card title="Holders" hint="At each process's last search, over all of its threads.">
          <Table
            id="holders"
            rows={holders}
            sort="bytes"
            pageSize={10}
            columns={[
              placeColumn(byId, "Allocated at"),
              field("chain", "Held by"),
              field("count", "Objects", { unit: "count", estimated: true }),
              field("bytes", "Bytes", { unit: "bytes", estimated: true }),
            ]}
          />
        </Card>
      )}
    </>
  );
}
