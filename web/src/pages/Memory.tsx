import { Card, Split, Stats } from "../components/figures";
import { Notes, Omissions } from "../components/Notes";
import { placeColumn } from "../components/Place";
import { field, Table } from "../components/Table";
import { Unrecorded } from "../components/Unrecorded";
import { largest, sum } from "../numbers";
import { metricNamed, useReport } from "../profile";
import { link } from "../route";
import { LiveData } from "./LiveData";

const ageGroups = [
  ["young", "Young", "compiled"],
  ["survivor", "Survivor", "interpreter"],
  ["old", "Old", "collector"],
] as const;

function Ages() {
  const { ages } = useReport();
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
      {known && <Split slices={slices} unit="count" />}
      <Table
        id="ages"
        rows={ages}
        sort="count"
        pageSize={8}
        columns={[
          field("type", "Type"),
          ...ageGroups.map(([key, title]) => field(key, title, { unit: "count", minor: true })),
          field("count", "Freed", { unit: "count" }),
          field("bytes", "Bytes", { unit: "bytes" }),
        ]}
      />
    </Card>
  );
}

export function Memory() {
  const report = useReport();
  const bytes = metricNamed(report, "alloc-bytes");
  const estimated = bytes?.estimated;
  const figures = [
    field("count", "Objects", { unit: "count", estimated, minor: true }),
    field("bytes", "Bytes", { unit: "bytes", estimated, shareOf: bytes?.sum }),
  ];
  return (
    <>
      <Stats
        stats={[
          ["Allocated", bytes?.sum, "bytes", estimated],
          ["Objects", metricNamed(report, "allocs")?.sum, "count", estimated],
          [
            "Largest census",
            largest(report.censuses, (row) => row.bytes) || null,
            "bytes",
            estimated,
          ],
          ["Peak resident", largest(report.timeline, (row) => row.rss_bytes) || null, "bytes"],
        ]}
      />
      <Card
        title="Allocations by line"
        hint={<a href={link("flame", { metric: "alloc-bytes" })}>See them by call path</a>}
      >
        <Table
          id="allocations"
          rows={report.allocations}
          sort="bytes"
          pageSize={10}
          columns={[
            placeColumn(report.byId),
            field("type", "Type"),
            field("replaced", "Optimised away", { unit: "count", minor: true }),
            ...figures,
          ]}
        />
      </Card>
      <div class="columns">
        <Card title="Allocations by type">
          <Table
            id="allocated-types"
            rows={report.allocatedTypes}
            sort="bytes"
            pageSize={10}
            columns={[field("type", "Type"), ...figures]}
          />
        </Card>
        <Ages />
      </div>
      {report.censuses.length > 0 ? (
        <>
          <LiveData estimated={estimated} />
          <Notes topics={["live"]} />
        </>
      ) : (
        <Unrecorded subject="Live data" features={["live"]} />
      )}
      <Notes topics={["alloc"]} />
      <Omissions about={/allocat|live|census|freed/} />
    </>
  );
}
