import { Search } from "../components/controls";
import { Card, Split } from "../components/figures";
import { Notes, Omissions } from "../components/Notes";
import { placeColumn } from "../components/Place";
import { field, Table } from "../components/Table";
import { sitesOf } from "../filter/chosen";
import { AskTheCommand, Unfiltered } from "../filter/FilterBar";
import { count, percent } from "../format";
import { groupBy, sum } from "../numbers";
import { isRough, metricNamed, placeOf, selfOf, useReport } from "../profile";
import { useRoute } from "../route";
import { found } from "../search";
import type { Rows } from "../tables";

const stateColours: Record<string, string> = {
  monomorphic: "compiled",
  "skewed-polymorphic": "specialised",
  polymorphic: "script",
  "skewed-megamorphic": "interpreter",
  megamorphic: "collector",
};

function Seen({ seen, observations }: { seen: Rows["seen"][]; observations: number }) {
  // Past four types a count is only a lower bound, and a tiny one says nothing.
  const exact = sum(seen, ({ count }) => count) === observations;
  return (
    <span class="seen">
      {seen.map(({ name, count }) => (
        <span>
          {name}{" "}
          {(exact || count * 100 >= observations) && (
            <span class="place">
              {exact ? "" : "≥ "}
              {percent(count, observations)}
            </span>
          )}
        </span>
      ))}
      {!exact && <span class="faint">and others</span>}
    </span>
  );
}

export function Types() {
  const report = useReport();
  const search = useRoute().get("search");
  const wall = metricNamed(report, "wall");
  const held = sitesOf(report);
  if (!held) return <AskTheCommand figures="type sites" view="types" />;
  const seenAt = groupBy(held.seen, ({ site }) => site);
  const rows = held.sites.flatMap((site) => {
    const fn = report.byId.get(site.fn ?? NaN);
    const types = (seenAt.get(site.id) ?? []).map(({ name }) => name);
    const isFound =
      fn && found(search, fn.name, placeOf(fn, site.line), site.operand, site.state, ...types);
    return isFound ? [{ ...site, self_ns: selfOf(wall, fn) }] : [];
  });
  const slices = Object.entries(stateColours).map(([title, colour]) => ({
    title,
    colour,
    value: held.siteStates.find(({ state }) => state === title)?.count ?? 0,
  }));
  return (
    <>
      <Card
        title="Sites by state"
        hint="Megamorphic is more than four types, or more than the VM tells apart. Skewed means that one type has at least 75%."
      >
        <Unfiltered figures="A site's observations" />
        <Split slices={slices} unit="count" />
      </Card>
      <section class="card">
        <div class="toolbar">
          <h2>Sites, the unstable and hot first</h2>
          <Search subject="sites and types" />
        </div>
        <Table
          id="sites"
          rows={rows}
          pageSize={25}
          columns={[
            placeColumn(report.byId),
            field("operand", "Operand"),
            {
              key: "state",
              title: "State",
              value: ({ state }) => state,
              render: ({ state }) => (
                <span
                  class="tag"
                  style={{ background: `var(--${stateColours[state] ?? "unknown"})` }}
                >
                  {state}
                </span>
              ),
            },
            {
              key: "seen",
              title: "Seen",
              value: ({ id }) => seenAt.get(id)?.[0].name ?? "",
              render: ({ id, observations }) => (
                <Seen seen={seenAt.get(id) ?? []} observations={observations} />
              ),
            },
            {
              key: "observations",
              title: "Observations",
              unit: "count",
              value: ({ observations }) => observations,
              render: ({ observations, stopped }) => (
                <>
                  {count(observations)}
                  {stopped ? <div class="place stopped">then stopped</div> : null}
                </>
              ),
            },
            field("self_ns", "Function's time", {
              unit: "ns",
              estimated: isRough(wall),
              minor: true,
            }),
          ]}
        />
        {held.sites.some(({ stopped }) => stopped) && (
          <p class="faint">
            A site stops counting at <code>--type-limit</code>, so its shares are those of the
            observations up to there.
          </p>
        )}
      </section>
      <Notes topics={["types"]} />
      <Omissions about={["types"]} />
    </>
  );
}
