// Regions and their slowest runs under a filter, as src/analyze/regions.c works them out.
import type { Amount } from "../format";
import { at, groupBy, sum } from "../numbers";
import { nearest } from "../paths";
import { isRough, metricNamed, selfOf, totalOf } from "../profile";
import { addUp, type Blamed, type Entry, type Rows } from "../tables";
import { eachTime } from "./activity";
import { keepsState, states } from "./filter";
import type { Report } from "./narrow";
import { eachPiece } from "./pieces";

const mostSlowest = 5;

export function slowestOf(instances: Rows["instances"][]): Rows["instances"][] {
  return [...instances].sort((a, b) => b.duration_ns - a.duration_ns).slice(0, mostSlowest);
}

/**
 * The durations of regions under the filter. A run has no state. Where a stretch cuts an update,
 * each bucket keeps its mean.
 */
function durationsIn({ whole, filter, keptScopes }: Report) {
  const pieces = whole.pieces.durations;
  const rows = whole.durations.map((row) => ({ ...row, count: 0, amount: 0 }));
  let estimated = false;
  eachPiece(pieces, { ...filter, states: null }, (index, part) => {
    const [row, runs] = [rows[at(pieces.owner, index)], at(pieces.values.count ?? [], index)];
    if (!row || !runs) return;
    row.count += Math.round(runs * part);
    row.amount += Math.round(
      (at(pieces.values.amount ?? [], index) * Math.round(runs * part)) / runs,
    );
    estimated ||= part < 1;
  });
  return { rows: rows.filter(({ count, scope }) => count && keptScopes[scope ?? -1]), estimated };
}

function distribution(rows: Entry[], longestInstance: number) {
  const buckets = addUp(rows, ({ bucket }) => [bucket]).sort((a, b) => a.bucket - b.bucket);
  const count = sum(buckets, (bucket) => bucket.count);
  const percentile = (percent: number): Amount => {
    let passed = 0;
    const bucket = buckets.find((each) => 100 * (passed += each.count) >= percent * count);
    return bucket ? Math.floor(bucket.amount / bucket.count) : null;
  };
  return {
    count,
    total_ns: sum(buckets, ({ amount }) => amount),
    p50_ns: percentile(50),
    p99_ns: percentile(99),
    max_ns: count ? Math.max(percentile(100) ?? 0, longestInstance) : null,
  };
}

export function regionsOf(report: Report): Rows["regions"][] {
  if (!report.narrowed) return report.regions;
  const durations = durationsIn(report);
  const byRegion = groupBy(durations.rows, ({ fn }) => fn);
  const instances = groupBy(report.instances, ({ fn }) => fn);
  const [wall, calls] = [metricNamed(report, "wall"), metricNamed(report, "calls")];
  return report.regions.flatMap(({ fn: id }) => {
    const fn = report.byId.get(id);
    const longest = slowestOf(instances.get(id) ?? [])[0]?.duration_ns ?? 0;
    const row = {
      fn: id,
      ...distribution(byRegion.get(id) ?? [], longest),
      ...(byRegion.size === 0 && { count: selfOf(calls, fn), total_ns: totalOf(wall, fn) }),
      cpu_ns: totalOf(metricNamed(report, "cpu"), fn),
      await_ns: totalOf(metricNamed(report, "await"), fn),
      estimated: Number(byRegion.size === 0 ? isRough(calls) : durations.estimated),
    };
    return row.count || row.await_ns || totalOf(wall, fn) ? [row] : [];
  });
}

export function lineKey({ fn, line, callee_fn, state }: Blamed & { state: number }): string {
  return `${fn} ${line} ${callee_fn} ${state}`;
}

/** What each line took in each state, for each of the slowest runs and of the others on average. */
export function costsOf(report: Report, region: Rows["regions"]): Rows["regionCosts"][] {
  if (!report.narrowed)
    return report.regionCosts.filter(({ region_fn }) => region_fn === region.fn);
  const slowest = slowestOf(report.instances.filter(({ fn }) => fn === region.fn));
  if (slowest.length === 0) return [];
  const lines = new Map<string, Blamed & { state: number; all: number; slowest: number }>();
  const add = (place: Blamed | undefined, state: number, field: "all" | "slowest", ns: number) => {
    if (!place || !ns || !keepsState(report.filter, states[state])) return;
    const fresh = { ...place, state, all: 0, slowest: 0 };
    const line = lines.get(lineKey(fresh)) ?? fresh;
    line[field] += ns;
    lines.set(lineKey(fresh), line);
  };

  const enclosing = nearest(report.tree, report.byId, ({ id }) => id === region.fn);
  const blames = new Map(
    report.blames.filter(({ node }) => at(enclosing, node) >= 0).map((row) => [row.node, row]),
  );
  eachTime(report, report.filter, ({ index, node, wall }) =>
    add(blames.get(node), at(report.pieces.times.state, index), "all", wall),
  );
  const { nodeSelf = [], nodeOmitted = [] } = metricNamed(report, "await") ?? {};
  for (const [node, place] of blames) {
    add(place, states.indexOf("await"), "all", at(nodeSelf, node) + at(nodeOmitted, node));
  }
  for (const part of report.instanceParts) {
    if (slowest.some(({ id }) => id === part.instance))
      add(part, part.state, "slowest", part.time_ns);
  }

  const others = (region.count ?? 0) - slowest.length;
  return [...lines.values()].map((line) => ({
    ...line,
    region_fn: region.fn,
    slowest_ns: line.slowest / slowest.length,
    others_ns: others > 0 ? Math.max(0, line.all - line.slowest) / others : null,
  }));
}
