import { Card, Split, Stats } from "../components/figures";
import { Notes, Omissions } from "../components/Notes";
import { field, Table } from "../components/Table";
import { FilteredOut, Unrecorded } from "../components/Unrecorded";
import { Unfiltered } from "../filter/FilterBar";
import { agesOf } from "../filter/narrowTallies";
import { largest, sum } from "../numbers";
import { metricNamed, useReport } from "../profile";
import { useRoute } from "../route";
import { addUp } from "../tables";
import { LiveData, useCensusBytes } from "./LiveData";
import { byLine, originColumns } from "./origins";

const ageGroups = [
  ["young", "Young", "compiled"],
  ["survivor", "Survivor", "interpreter"],
  ["old", "Old", "collector"],
] as const;

function Ages() {
  const { ages, estimated } = agesOf(useReport());
  if (ages.length === 0) return null;
  const slices = ageGroups.map(([key, title, colour]) => ({
    title,
    colour,
    value: sum(ages, (row) => row[key]),
  }));
  const known = slices.some(({ value }) => value > 0);
  return (
    <Card
      title="Freed objects by age"
      hint={known ? "A young object never survived a collection." : "This runtime hides ages."}
    >
      <Unfiltered figures="Freed objects" follows={["stretch"]} />
      {known && <Split slices={slices} unit="count" />}
      <Table
        id="ages"
        rows={ages}
        sort="count"
        pageSize={8}
        columns={[
          field("type", "Type"),
          ...ageGroups.map(([key, title]) => field(key, title, { unit: "count", minor: true })),
          field("count", "Freed", { unit: "count", estimated }),
          field("bytes", "Bytes", { unit: "bytes", estimated }),
        ]}
      />
    </Card>
  );
}

function Allocations() {
  const report = useReport();
  const route = useRoute();
  const bytes = metricNamed(report, "alloc-bytes");
  const estimated = bytes?.estimated;
  const figures = [
    field("count", "Objects", { unit: "count", estimated }),
    field("amount", "Bytes", { unit: "bytes", estimated, shareOf: bytes?.sum }),
  ];
  if (report.allocations.length === 0) {
    return (
      <>
        {report.whole.allocations.length > 0 ? (
          <FilteredOut subject="Allocations" />
        ) : (
          <Unrecorded subject="Allocations" features={["alloc"]} />
        )}
        <Ages />
      </>
    );
  }
  return (
    <>
      <Card
        title="Allocations by line"
        hint={<a href={route.link("flame", { metric: "alloc-bytes" })}>See them by call path</a>}
      >
        <Table
          id="allocations"
          rows={byLine(report.allocations)}
          sort="amount"
          pageSize={10}
          columns={[
            ...originColumns(report.byId, "Where"),
            field("replaced", "Optimised away", { unit: "count", minor: true }),
            ...figures,
          ]}
        />
      </Card>
      <div class="columns">
        <Card title="Allocations by type">
          <Table
            id="allocated-types"
            rows={addUp(report.allocations, ({ label }) => [label])}
            sort="amount"
            pageSize={10}
            columns={[field("label", "Type"), ...figures]}
          />
        </Card>
        <Ages />
      </div>
      <Notes topics={["alloc"]} />
    </>
  );
}

export function Memory() {
  const report = useReport();
  const bytes = metricNamed(report, "alloc-bytes");
  const largestCensus = largest(report.censuses, useCensusBytes());
  return (
    <>
      <Stats
        stats={[
          ["Allocated", bytes?.sum, "bytes", bytes?.estimated],
          ["Objects", metricNamed(report, "allocs")?.sum, "count", bytes?.estimated],
          [
            "Largest census",
            largestCensus || null,
            "bytes",
            report.censuses.some(({ estimated }) => estimated),
          ],
          ["Peak resident", largest(report.timeline, (row) => row.peak_rss_bytes) || null, "bytes"],
        ]}
      />
      <Allocations />
      {report.censuses.length > 0 ? (
        <>
          <LiveData />
          <Notes topics={["live"]} />
        </>
      ) : report.whole.censuses.length > 0 ? (
        <FilteredOut subject="Live data" />
      ) : (
        <Unrecorded subject="Live data" features={["live"]} />
      )}
      <Omissions about={["memory"]} />
    </>
  );
}
