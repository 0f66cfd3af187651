import { Card } from "../components/figures";
import { field, Table } from "../components/Table";
import { Unfiltered } from "../filter/FilterBar";
import { countersOf } from "../filter/narrowTallies";
import { amount, count } from "../format";
import { groupBy, sum } from "../numbers";
import { useReport } from "../profile";
import type { Rows } from "../tables";

function valueOf({ value, unit }: Rows["counters"]): string {
  if (unit === "ns" || unit === "bytes") return amount(value, unit);
  return unit && unit !== "count" ? `${count(value)} ${unit}` : count(value);
}

function rangeOf({ low, high }: Rows["histograms"]): string {
  if (high === null) return `${count(low)} or more`;
  return low === high ? count(low) : `${count(low)} to ${count(high)}`;
}

export function Counters() {
  const { counters, histograms, estimated } = countersOf(useReport());
  return (
    <>
      {counters.length + histograms.length > 0 && (
        <Unfiltered figures="Counters" follows={["stretch"]} />
      )}
      {counters.length > 0 && (
        <Card title="Counters">
          <Table
            id="counters"
            rows={counters}
            columns={[
              { key: "name", title: "Counter", value: ({ grp, name }) => `${grp}.${name}` },
              field("description", "Description", { minor: true }),
              {
                key: "value",
                title: "Value",
                unit: "count",
                estimated,
                value: (row) => row.value,
                render: valueOf,
              },
            ]}
          />
        </Card>
      )}
      {histograms.length > 0 && (
        <div class="columns">
          {[...groupBy(histograms, ({ name }) => name)].map(([name, buckets], index) => (
            <Card title={name}>
              <Table
                id={`histogram-${index}`}
                rows={buckets}
                columns={[
                  { key: "low", title: "Values", value: ({ low }) => low, render: rangeOf },
                  field("count", "Count", {
                    unit: "count",
                    estimated,
                    shareOf: sum(buckets, (bucket) => bucket.count),
                  }),
                ]}
              />
            </Card>
          ))}
        </div>
      )}
    </>
  );
}
