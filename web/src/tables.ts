// The rows that the queries in src/html/tables.c give.
import type { ReportData } from "./data";
import type { Amount } from "./format";

export interface Located {
  fn: number | null;
  line: number | null;
}

interface Objects {
  count: number;
  bytes: number;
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
    start_ns: number;
    end_ns: Amount;
    wall_ns: Amount;
    cpu_ns: Amount;
  };
  activity: Stretch & { thread: number; fn: number | null; wall_ns: number };
  timeline: Stretch & { process: number; rss_bytes: Amount; heap_bytes: Amount };
  notes: { topic: string | null; text: string };
  losses: { what: string; count: number };
  phases: { name: string; parent: string | null; count: Amount; self_ns: number; total_ns: number };
  lines: Located & { self_ns: number };
  tiers: { fn: number; tier: string; entries: Amount; self_ns: number };
  allocations: Located & Objects & { type: string; replaced: Amount };
  allocatedTypes: Objects & { type: string };
  censuses: Objects & { id: number; process: number; time_ns: number; reason: string };
  live: Located & Objects & { census: number; type: string };
  ages: Objects & { type: string; young: Amount; survivor: Amount; old: Amount };
  gcTotals: {
    count: number;
    full: Amount;
    duration_ns: Amount;
    max_pause_ns: Amount;
    cleared_bytes: Amount;
    estimated: Amount;
  };
  gcSeries: {
    process: number;
    start_ns: number;
    duration_ns: Amount;
    max_pause_ns: Amount;
    heap_bytes: Amount;
  };
  gcs: {
    seq: number;
    process: number;
    kind: string;
    cause: string | null;
    start_ns: number;
    duration_ns: Amount;
    max_pause_ns: Amount;
    cleared_bytes: Amount;
    cleared_objects: Amount;
    promoted_bytes: Amount;
    heap_bytes: Amount;
  };
  jitTotals: { kind: string; count: number; time_ns: Amount };
  jitEvents: Located & {
    kind: string;
    reason: string | null;
    cause_fn: number | null;
    cause_line: number | null;
    count: number;
  };
  counters: { grp: string; name: string; description: string; unit: string; value: number };
  histograms: { name: string; low: number; high: Amount; count: number };
  siteStates: { state: string; count: number };
  sites: Located & { id: number; operand: string; state: string; observations: number };
  seen: { site: number; name: string; count: number };
  locks: { fn: number; lock: string; waits: number; wait_ns: number };
}

export type Tables = { [Name in keyof Rows]: Rows[Name][] };

export function readTables(data: ReportData): Tables {
  return Object.fromEntries(
    Object.entries(data.tables).map(([name, { columns, rows }]) => [
      name,
      rows.map((row) => Object.fromEntries(columns.map((column, index) => [column, row[index]]))),
    ]),
  ) as unknown as Tables;
}
