// The runtime's own work under a filter, as src/read/build_totals.c, build_tiers.c and
// src/analyze/breakdown.c work it out.
import type { Part } from "../data";
import { at, groupBy, sum } from "../numbers";
import { parts } from "../parts";
import { totalsOf } from "../paths";
import { metricNamed, profilerFn, selfOf } from "../profile";
import type { Rows } from "../tables";
import type { Report } from "./narrow";
import { sumByOwner } from "./pieces";

export function phasesOf(report: Report): Rows["phases"][] {
  const { tree, inside, phases, narrowed } = report;
  const wall = metricNamed(report, "wall");
  if (!narrowed) return phases;
  if (!wall || phases.length === 0) return [];
  const names = new Map(phases.map(({ fn, name }) => [fn, name]));
  const totals = totalsOf(tree, wall);
  const calls = metricNamed(report, "calls")?.nodeSelf ?? [];
  const rows = new Map<string, Rows["phases"] & { path: string }>();
  const innermost = new Array<(Rows["phases"] & { path: string }) | undefined>(tree.fn.length);
  tree.fn.forEach((fn, node) => {
    const outer = (innermost[node] = tree.up[node]
      ? innermost[node - at(tree.up, node)]
      : undefined);
    const name = names.get(fn);
    if (name === undefined || !inside[node]) return;
    const path = `${outer?.path ?? ""} ${fn}`;
    const parent = outer?.name ?? null;
    const row = rows.get(path) ?? { path, fn, name, parent, count: null, self_ns: 0, total_ns: 0 };
    row.count = (row.count ?? 0) + at(calls, node) || null;
    row.self_ns += at(wall.nodeSelf, node);
    row.total_ns += at(totals, node);
    rows.set(path, (innermost[node] = row));
  });
  return [...rows.values()].filter(({ count, total_ns }) => count ?? total_ns);
}

export function tiersOf(report: Report): Rows["tiers"][] {
  const { tierWeights, pieces, filter, keptScopes, byId } = report;
  if (!report.narrowed) return report.tiers;
  const sums = (name: string) =>
    sumByOwner(pieces.tierWeights, name, filter, tierWeights.length).byOwner;
  const [entries, byFrames, bySamples] = [sums("entries"), sums("byFrames"), sums("bySamples")];
  const kept = tierWeights.flatMap((row, index) =>
    keptScopes[row.scope] && (entries[index] || byFrames[index] || bySamples[index])
      ? [{ ...row, index }]
      : [],
  );
  const total = (rows: typeof kept, weights: Float64Array) =>
    sum(rows, ({ index }) => at(weights, index));
  const [wall, calls] = [metricNamed(report, "wall"), metricNamed(report, "calls")];
  return [...groupBy(kept, ({ fn }) => fn)].flatMap(([fn, own]) => {
    const weights = total(own, bySamples) > 0 ? bySamples : byFrames;
    const scale = (selfOf(wall, byId.get(fn)) ?? 0) / (total(own, weights) || 1);
    return [...groupBy(own, ({ tier }) => tier)].map(([tier, rows]) => ({
      fn,
      tier,
      entries: selfOf(calls, byId.get(fn)) === null ? null : total(rows, entries),
      self_ns: Math.round(total(rows, weights) * scale),
    }));
  });
}

export function breakdownOf(report: Report): Record<Part, number> {
  if (!report.narrowed) return report.breakdown;
  const sums = Object.fromEntries(parts.map((part) => [part, 0])) as Record<Part, number>;
  const [wall, cpu] = [metricNamed(report, "wall"), metricNamed(report, "cpu")];
  const tiers = groupBy(tiersOf(report), ({ fn }) => fn);
  for (const fn of report.byId.values()) {
    const wallNs = selfOf(wall, fn);
    if (!wallNs || fn.id === profilerFn) continue;
    const busyNs = Math.min(wallNs, selfOf(cpu, fn) ?? wallNs);
    const part = report.kindParts[fn.index] ?? "script";
    const own = part === "script" ? (tiers.get(fn.id) ?? []) : [];
    const weight = sum(own, ({ self_ns }) => self_ns);
    for (const { tier, self_ns } of weight ? own : [])
      sums[report.tierParts[tier] ?? part] += Math.round((busyNs * self_ns) / weight);
    sums[part] += weight ? 0 : busyNs;
    sums.waiting += wallNs - busyNs;
  }
  return sums;
}
