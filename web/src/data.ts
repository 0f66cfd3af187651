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
  /** Call hooks have changed this time. Nothing is ranked by it unless the user asks. */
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

/**
 * Figures by stretch of time and by state. All the arrays except `spans` have one entry for each
 * piece.
 */
export interface Pieces {
  /**
   * Pieces were joined within cells of this length. A stretch that starts and ends at multiples of
   * it has exact figures.
   */
  cellNs: number;
  /** Each span covers the pieces from the `stop` of the span before it up to its own. */
  spans: [start: number, end: number, stop: number][];
  /**
   * What a piece belongs to: a row of a table, or twice the index of a node. One is added for what
   * the page leaves out under that node.
   */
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
  /** The elapsed time of the processes that collected. */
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
  /** The path of the profile. */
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
  /** The time of start-up, or 0 if it is too small to show apart. */
  startupNs: number;
  ranksSteady: boolean;
  /** What the rankings take shares of. */
  rankedNs: number;
  rankedCalls: number;
  /** The user's functions that only pass their work on to others, and so get no row. */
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

/** Everything that changes with the switches for libraries and idle time. */
interface Contents extends Common {
  summary: Summary;
  findings: Finding[];
  breakdown: Record<Part, number>;
  /** For each function, the part of the overview's bar that has most of its time. */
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
  /** How far the figure can move by chance. */
  noise: number;
  /** The change without the drift. */
  net: number;
  significant: boolean;
  /** Its old name, if it was renamed. */
  was?: string;
}

/**
 * The result for the whole program. `drift` is the part of the change that comes from the
 * machine's speed.
 */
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
  /**
   * The changes in the totals of the user's own functions. Those in which a change arose come
   * first.
   */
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
