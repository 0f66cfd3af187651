// The rows that src/html writes.
import type { PackedTables } from "./data";
import type { Amount } from "./format";
import { groupBy, sum } from "./numbers";

export interface Located {
  fn: number | null;
  line: number | null;
}

/** The user's own line that is blamed for a cost, and the library function that it called. */
export interface Blamed extends Located {
  callee_fn: number | null;
}

/** A row of src/html/ledgers.c. `amount` is bytes or time, and `label` a type, lock or reason. */
export interface Entry extends Located {
  label: string | null;
  cause_fn: number | null;
  cause_line: number | null;
  kind: string | null;
  /** The tier that a compilation aimed at. */
  tier: string | null;
  census: number;
  /** The bucket of a duration. Longer ones have higher numbers. */
  bucket: number;
  /** 1 for live data that start-up made. */
  startup: number;
  scope: number | null;
  count: number;
  amount: number;
  replaced: Amount;
}

/** Adds up the entries that have the same key. Each sum has the other fields of its first. */
export function addUp<Row extends Entry>(
  rows: Row[],
  key: (row: Row) => unknown[],
): (Row & { parts: Row[] })[] {
  return [...groupBy(rows, (row) => JSON.stringify(key(row))).values()].map((parts) => ({
    ...parts[0],
    parts,
    count: sum(parts, ({ count }) => count),
    amount: sum(parts, ({ amount }) => amount),
    replaced: parts.some(({ replaced }) => replaced !== null)
      ? sum(parts, ({ replaced }) => replaced)
      : null,
  }));
}

interface Stretch {
  start_ns: number;
  duration_ns: number;
  cpu_ns: number;
}

export interface Rows {
  processes: Stretch & {
    id: number;
    pid: number;
    command: string;
    runtime: string;
    paused_ns: number;
    ending: string | null;
  };
  threads: {
    id: number;
    process: number;
    name: string;
    kind: string;
    start_ns: number;
    end_ns: Amount;
  };
  timeline: Stretch & {
    process: number;
    rss_bytes: Amount;
    peak_rss_bytes: Amount;
    heap_bytes: Amount;
  };
  notes: { topic: string | null; text: string };
  losses: { what: string; count: number };
  phases: {
    fn: number;
    name: string;
    parent: string | null;
    count: Amount;
    self_ns: number;
    total_ns: number;
  };
  lines: Located &
    Record<
      "self_ns" | "total_ns" | "self_cpu_ns" | "total_cpu_ns" | "self_await_ns" | "await_ns",
      Amount
    >;
  tiers: { fn: number; tier: string; entries: Amount; self_ns: number };
  /** The rows that the pieces called `tierWeights` belong to. The same holds for `tallies`. */
  tierWeights: { tier: string; fn: number; scope: number };
  /** `which` is a counter's row, a bucket's lowest value, or an age. */
  tallies: {
    kind: "counter" | "bucket" | "free";
    label: string | null;
    which: number | string | null;
    process: number;
  };
  allocations: Entry;
  live: Entry;
  holders: Located & { process: number; type: string; chain: string; count: number; bytes: number };
  ages: { type: string; count: number; bytes: number } & Record<
    "young" | "survivor" | "old",
    Amount
  >;
  gcSeries: {
    process: number;
    thread: number | null;
    start_ns: number;
    /** How many rows of the profile it stands for. */
    joined: number;
    count: number;
    full: number;
    cleared_bytes: Amount;
    duration_ns: Amount;
    max_pause_ns: Amount;
    heap_bytes: Amount;
  };
  gcs: {
    seq: number;
    process: number;
    thread: number | null;
    kind: string;
    cause: string | null;
    start_ns: number;
    duration_ns: Amount;
    max_pause_ns: Amount;
    cleared_bytes: Amount;
    cleared_objects: Amount;
    promoted_bytes: Amount;
    /** Null too where every collection is one pause. */
    pauses: Amount;
    cycle_ns: Amount;
    heap_bytes: Amount;
  };
  jitEvents: Entry;
  counters: { grp: string; name: string; description: string; unit: string; value: number };
  histograms: { name: string; low: number; high: Amount; count: number };
  siteStates: { state: string; count: number };
  sites: Located & {
    id: number;
    operand: string;
    state: string;
    observations: number;
    stopped: number;
  };
  seen: { site: number; name: string; count: number };
  locks: Entry;
  /** `cause_fn` is what the line called. */
  awaits: Entry;
  durations: Entry;
  regions: { fn: number; estimated: number } & Record<
    "count" | "total_ns" | "p50_ns" | "p99_ns" | "max_ns" | "cpu_ns" | "await_ns",
    Amount
  >;
  instances: { id: number; fn: number; scope: number; start_ns: number; duration_ns: number };
  instanceParts: Blamed & { instance: number; state: number; time_ns: number };
  regionCosts: Blamed & { region_fn: number; state: number; slowest_ns: number; others_ns: Amount };
  stalls: Blamed & { scope: number; start_ns: number; duration_ns: number; ready: number };
  /** For the nodes of the tree that are in a region. */
  blames: Blamed & { node: number };
  ownCode: Blamed & { fn: number; total: number; line_total: number };
  /** The nodes that count for the function they are written in, as a block does. */
  innerFunctions: { node: number; fn: number };
  hottest: { fn: number; self: number; calls: Amount };
}

export type Tables = { [Name in keyof Rows]: Rows[Name][] };

export function readTables(packed: PackedTables): Tables {
  return Object.fromEntries(
    Object.entries(packed).map(([name, { columns, rows }]) => [
      name,
      rows.map((row) => Object.fromEntries(columns.map((column, index) => [column, row[index]]))),
    ]),
  ) as unknown as Tables;
}
