// A report under the filter. tests/e2e/report/test_filter.py holds it equal to the command's.
import { ownerOf } from "../components/names";
import type { CollectionTotals, GrowthSpan, Metric, Pieces, ReportData } from "../data";
import type { Amount } from "../format";
import { at, groupBy, largest, sum } from "../numbers";
import type { Fn } from "../profile";
import { readTables, type Entry, type Tables } from "../tables";
import {
  aspectsOf,
  choosesPieces,
  keepsMoment,
  keepsState,
  overlap,
  type Filter,
  type State,
} from "./filter";
import { keepsThread, narrowMetrics, selectNodes, type Selection } from "./narrowTree";
import { sumByOwner } from "./pieces";

export type Whole = Omit<ReportData, "tables"> & Tables & { byId: Map<number, Fn> };

export interface Report extends Whole, Selection {
  filter: Filter;
  /** Whether the page has computed the figures. Otherwise they are the command's. */
  narrowed: boolean;
  whole: Whole;
  keptScopes: boolean[];
  /** The stretch that is shown. */
  from: number;
  to: number;
  /** How long the chosen process or thread lived within it. */
  aliveNs: number;
  gcEstimated: boolean;
}

/** The state in which a metric's events happen. Times have one for each piece. */
function stateOf({ name }: Metric): State | null {
  if (name.startsWith("lock-")) return "lock";
  if (name === "await") return "await";
  return /wall|cpu|samples/.test(name) ? null : "running";
}

function availableMetrics(whole: Whole, filter: Filter, processes: Set<number>): Metric[] {
  const holdsCensuses = whole.censuses.every(
    ({ inMetrics, process, time_ns }) =>
      !inMetrics || !processes.has(process) || keepsMoment(filter, time_ns),
  );
  return whole.metrics.filter((metric) => {
    const [state, lacking] = [stateOf(metric), new Set(metric.lackedBy)];
    return (
      (state === null || keepsState(filter, state)) &&
      ((holdsCensuses && !filter.hideStartup) || !metric.name.startsWith("live")) &&
      (processes.size === 0 || [...processes].some((id) => !lacking.has(id)))
    );
  });
}

function scopesKept({ scopes, byId }: Whole, filter: Filter): boolean[] {
  const inThread: boolean[] = [];
  const inRegion: boolean[] = [];
  for (const scope of scopes) {
    const isRoot = "thread" in scope;
    inThread.push(isRoot ? keepsThread(filter, scope) : Boolean(inThread[scope.outer]));
    inRegion.push(
      filter.region === null ||
        (!isRoot && (inRegion[scope.outer] || byId.get(scope.region)?.name === filter.region)),
    );
  }
  return inThread.map((kept, scope) => kept && Boolean(inRegion[scope]));
}

function duringStretch(rows: Entry[], pieces: Pieces, filter: Filter): Entry[] {
  if (!choosesPieces(filter)) return rows;
  const sums = (name: string) => sumByOwner(pieces, name, filter, rows.length).byOwner;
  const [count, amount, replaced] = [sums("count"), sums("amount"), sums("replaced")];
  return rows
    .map((row, index) => ({
      ...row,
      count: at(count, index),
      amount: at(amount, index),
      replaced: row.replaced === null ? null : at(replaced, index),
    }))
    .filter((row) => row.count || row.amount || row.replaced);
}

/** The censuses that show growth, chosen as src/analyze/growth.c does. */
function growthSpans(censuses: Whole["censuses"]): GrowthSpan[] {
  return [...groupBy(censuses, ({ process }) => process).values()].map((own) => {
    const steady = own.filter(({ reason }) => reason === "timer" || reason === "request");
    const after = ((steady.length > 1 ? steady : own).at(-1) ?? own[0]).id;
    const before = steady[0]?.id ?? after;
    return { before: before < after ? before : null, after };
  });
}

/** The totals of collections, added up as src/analyze/collections.c does. */
function collectionTotals(
  whole: Whole,
  rows: Tables["gcSeries"],
  filter: Filter,
): CollectionTotals {
  const known = (value: (row: (typeof rows)[number]) => Amount) =>
    rows.some((row) => value(row) === null) ? null : sum(rows, value);
  const collecting = new Set(rows.map(({ process }) => process));
  const pauses = rows.filter(({ max_pause_ns }) => max_pause_ns !== null);
  return {
    count: sum(rows, ({ count }) => count),
    full: sum(rows, ({ full }) => full),
    duration_ns: known(({ duration_ns }) => duration_ns),
    max_pause_ns: pauses.length > 0 ? largest(pauses, ({ max_pause_ns }) => max_pause_ns) : null,
    cleared_bytes: known(({ cleared_bytes }) => cleared_bytes),
    elapsed_ns: sum(whole.processes, ({ id, start_ns, duration_ns }) =>
      collecting.has(id) ? overlap(filter, ...lifeOf(whole, start_ns, duration_ns)) : 0,
    ),
    estimated: whole.gcTotals.estimated,
  };
}

/** A process's duration counts from --from, where the page was written with that. */
function lifeOf({ run }: Whole, start: number, duration: number): [number, number] {
  return [Math.max(start, run.fromNs), Math.max(start, run.fromNs) + duration];
}

/** From the first moment of the chosen process or thread to its last, within the stretch. */
function elapsed(
  whole: Whole,
  filter: Filter,
  { processes, threads }: Pick<Tables, "processes" | "threads">,
) {
  const [[process], [thread]] = [processes, threads];
  let [start, end] = lifeOf(whole, 0, whole.run.durationNs);
  if (filter.process !== null || filter.thread !== null) {
    [start, end] = process ? lifeOf(whole, process.start_ns, process.duration_ns) : [0, 0];
  }
  if (filter.thread !== null && thread) {
    [start, end] = [Math.max(start, thread.start_ns), Math.min(end, thread.end_ns ?? end)];
  }
  return overlap(filter, start, end);
}

export function wholeOf(data: ReportData, byId: Map<number, Fn>): Whole {
  return { ...data, ...readTables(data.tables), byId };
}

export function narrow(whole: Whole, filter: Filter): Report {
  const [start, end] = lifeOf(whole, 0, whole.run.durationNs);
  const from = Math.min(Math.max(filter.from ?? 0, start), end);
  const to = Math.max(from, Math.min(filter.to ?? end, end));
  const selection = selectNodes(whole, whole.byId, filter);
  const keptScopes = scopesKept(whole, filter);
  const common = { ...whole, ...selection, filter, whole, keptScopes, from, to };
  const aspects = aspectsOf(filter);
  if (aspects.length === 0) {
    return { ...common, narrowed: false, aliveNs: end - start, gcEstimated: false };
  }

  const threads = whole.threads.filter(({ id, process }) =>
    keepsThread(filter, { process, thread: id }),
  );
  const owners = whole.scopes.flatMap((scope) =>
    "thread" in scope && keepsThread(filter, scope) ? [scope.process] : [],
  );
  const processIds = new Set(owners);
  const ofProcess = ({ process }: { process: number }) => processIds.has(process);
  const processes = whole.processes.filter(({ id }) => processIds.has(id));
  const keepsUnknownOrigin =
    filter.thread === null && filter.region === null && !filter.hideStartup;
  const inScope = ({ scope }: Entry) => (scope === null ? keepsUnknownOrigin : keptScopes[scope]);
  const entries = (name: "allocations" | "locks" | "jitEvents" | "awaits") =>
    duringStretch(whole[name], whole.pieces[name], filter).filter(inScope);
  const censuses = whole.censuses.filter(
    (census) =>
      ofProcess(census) && keepsMoment(filter, census.time_ns) && keepsState(filter, "running"),
  );
  const censusIds = new Set(censuses.map(({ id }) => id));
  const keepsCollection = (row: { process: number; thread: number | null; start_ns: number }) =>
    keepsThread(filter, row) && keepsMoment(filter, row.start_ns);
  const gcSeries = whole.gcSeries.filter(keepsCollection);
  const endsInStretch = (row: { start_ns: number; duration_ns: number }) =>
    keepsMoment(filter, row.start_ns + row.duration_ns);
  const metrics = availableMetrics(whole, filter, processIds);
  return {
    ...common,
    narrowed: true,
    aliveNs: elapsed(whole, filter, { processes, threads }),
    metrics: narrowMetrics(whole, metrics, whole.byId, filter, selection),
    processes,
    threads,
    timeline: whole.timeline.filter(
      (row) => ofProcess(row) && overlap(filter, row.start_ns, row.start_ns + row.duration_ns) > 0,
    ),
    allocations: entries("allocations"),
    locks: entries("locks"),
    jitEvents: entries("jitEvents"),
    awaits: entries("awaits"),
    instances: whole.instances.filter((row) => keptScopes[row.scope] && endsInStretch(row)),
    stalls: whole.stalls.filter(
      (row) => keepsThread(filter, ownerOf(whole.scopes, row)) && endsInStretch(row),
    ),
    censuses,
    live: whole.live.filter(
      (row) => censusIds.has(row.census) && inScope(row) && !(filter.hideStartup && row.startup),
    ),
    growth: aspects.includes("stretch")
      ? growthSpans(censuses)
      : whole.growth.filter(({ after }) => censusIds.has(after)),
    holders: whole.holders.filter(ofProcess),
    gcs: whole.gcs.filter(keepsCollection),
    gcSeries,
    gcTotals: collectionTotals(whole, gcSeries, filter),
    gcEstimated: aspects.includes("stretch") && gcSeries.some(({ joined }) => joined > 1),
  };
}
