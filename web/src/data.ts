// What the command puts in the page. src/html writes it.
import type { Amount, Unit, Units } from "./format";

export type Part =
  | "script"
  | "interpreter"
  | "specialised"
  | "compiled"
  | "native"
  | "collector"
  | "compiler"
  | "runtime"
  | "waiting";

/** The arrays run parallel to `Data.tree`, `Data.functions` and `Data.edges`. */
export interface Metric {
  name: string;
  title: string;
  unit: Unit;
  estimated: boolean;
  /** A time that call hooks have changed. It ranks nothing unless the user asks. */
  distorted: boolean;
  /** The processes that did not measure it. */
  lackedBy: number[];
  sum: number;
  nodeSelf: ArrayLike<number>;
  /** The totals of the node's children that the page does not hold. */
  nodeOmitted: ArrayLike<number>;
  functionSelf: Amount[];
  functionTotal: Amount[];
  edgeTotal?: number[];
}

/** Depth first. A call path has a node for each chain of lines that it was seen with. */
export interface Tree {
  /** How far back the parent is; 0 for the root of a thread. */
  up: ArrayLike<number>;
  fn: number[];
  line: number[];
  /** The scope of each root. */
  rootScope: number[];
}

/** A thread, or a region that ran within another scope. */
export type Scope = { process: number; thread: number } | { outer: number; region: number };

/** Figures by stretch of time and by state. The arrays but `spans` run parallel. */
export interface Pieces {
  /** A stretch that starts and ends at multiples of this loses nothing by the joining of pieces. */
  cellNs: number;
  /** The pieces from the last span's `stop` up to this one's are in this stretch. */
  spans: [start: number, end: number, stop: number][];
  /** A table's row; or twice a node, plus one for what the page leaves out under that node. */
  owner: number[];
  state: number[];
  holder: (number | null)[];
  /** 1 for start-up. Missing if no piece is. */
  startup?: number[];
  values: Record<string, number[]>;
}

export interface Census {
  id: number;
  process: number;
  time_ns: number;
  reason: string;
  estimated: boolean;
  /** The live metrics come from it. */
  inMetrics: boolean;
}

/** With no `before`, growth counts from the start, and leaves out objects of unknown origin. */
export interface GrowthSpan {
  before: number | null;
  after: number;
}

export interface CollectionTotals {
  count: number;
  full: number;
  duration_ns: Amount;
  max_pause_ns: Amount;
  cleared_bytes: Amount;
  /** Of the processes that collected. */
  elapsed_ns: number;
  estimated: boolean;
}

export type Topic =
  | "paths"
  | "functions"
  | "edges"
  | "source"
  | "memory"
  | "gc"
  | "jit"
  | "types"
  | "locks"
  | "regions"
  | "threads"
  | "notes";

export interface Finding {
  rule: string;
  fn: number | null;
  line: number;
  share: number | null;
  what: string;
  advice: string;
}

export interface Source {
  /** Missing when the file was left out, and `absence` then says why. */
  text?: string;
  absence?: string;
  /** Whether it has no digest, and was modified after the run began. */
  newer?: boolean;
  functions: number[];
}

export interface Run {
  title: string;
  /** Quoted for a shell. */
  command: string;
  directory: string;
  /** Of the profile. */
  path: string;
  startMs: number;
  /** The command chose it by clock times, or from a folder. */
  onClock: boolean;
  labels: string;
  fromNs: number;
  durationNs: number;
  recorded: string[];
  supported: string[];
  /** The options that the page was written with. */
  filter: string;
  /** The kinds of JIT event that the runtime cannot see. */
  unseenJit: string[];
  hasStates: boolean;
  hasLines: boolean;
  warnings: string[];
}

interface Common {
  metrics: Metric[];
  tree: Tree;
  functions: [
    id: number,
    name: string,
    file: string | null,
    line: number,
    kind: string,
    estimated: boolean,
    library: boolean,
  ][];
  omissions: { topic: Topic; text: string }[];
}

/** As in the terminal's summary. Idle time and service threads are what was left out. */
export interface Summary {
  elapsedNs: number;
  cpuNs: number;
  /** The peak of all processes at one moment. */
  residentTogether: Amount;
  idleNs: number;
  idleThreads: number;
  idleProcesses: number;
  serviceThreads: number;
  serviceCpuNs: number;
  /** 0 unless it is worth telling apart. */
  startupNs: number;
  ranksSteady: boolean;
  /** What the rankings take shares of. */
  rankedNs: number;
  rankedCalls: number;
  /** The user's functions that only hand on to others, and so get no row. */
  relays: number[];
}

export type PackedTables = Record<string, { columns: string[]; rows: unknown[][] }>;

/** What the command found under one setting of the filter bar. */
export interface ChosenFindings {
  process: number | null;
  thread: number | null;
  region: string | null;
  state: string | null;
  hideStartup: boolean;
  hideLibraries: boolean;
  findings: Finding[];
}

/** The bits of an index into `ReportData.variants`. */
export const hidesLibraries = 1;
export const showsIdle = 2;

/** All that changes with those switches. */
interface Contents extends Common {
  summary: Summary;
  findings: Finding[];
  breakdown: Record<Part, number>;
  /** For each function. */
  mainParts: Part[];
  /** The same by a function's kind alone. Tiers divide the time of "script". */
  kindParts: Part[];
  tierParts: Record<string, Part>;
  edges: [caller: number, callee: number, calls: Amount][];
  tables: PackedTables;
  scopes: Scope[];
  pieces: Record<
    | "times"
    | "counts"
    | "allocations"
    | "locks"
    | "jitEvents"
    | "awaits"
    | "durations"
    | "tierWeights"
    | "tallies",
    Pieces
  >;
  censuses: Census[];
  growth: GrowthSpan[];
}

export interface ReportData extends Contents {
  units: Units;
  run: Run;
  gcTotals: CollectionTotals;
  chosenFindings: ChosenFindings[];
  /** The tables of type sites, where there are several processes. */
  sitesByProcess: Record<number, PackedTables>;
  /** Each lacks the tables and pieces that stay the same. Null where a switch changes nothing. */
  variants: (Contents | null)[];
  /** Missing when the source was left out. */
  sources?: Source[];
}

export interface Change {
  fn: number;
  old: number;
  new: number;
  /** How far it can move by chance. */
  noise: number;
  /** The change without the drift. */
  net: number;
  significant: boolean;
  /** Its old name, if it was renamed. */
  was?: string;
}

/** On the whole program. `drift` is the part of the change that is put down to the machine. */
export interface Verdict {
  significant: boolean;
  noise: number;
  drift: number;
  significantCount: number;
}

/** `metrics` are the new profile's, and `oldMetrics` match them one for one. */
export interface DiffData extends Common {
  units: Units;
  verdicts: Record<string, Verdict>;
  /** What makes the two unfit to compare. */
  unlikeness: string[];
  oldMetrics: Metric[];
  changes: Record<string, Change[]>;
  /** Of the user's own functions with their callees, first those in which the change arose. */
  totalChanges: Record<string, Change[]>;
  /** The options that chose a part of both. */
  filter: string;
  firstMetric: string;
  oldPath: string;
  newPath: string;
}

export type Data = ReportData | DiffData;

export async function unpack(base64: string): Promise<Data> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return (await new Response(stream).json()) as Data;
}
