// What the command puts in the page. src/html writes it.
import type { Amount, Unit } from "./format";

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
  sum: number;
  nodeSelf: number[];
  /** The totals of the node's children that the page does not hold. */
  nodeOmitted: number[];
  functionSelf: Amount[];
  functionTotal: Amount[];
  edgeTotal?: number[];
}

/** A parent comes before its children. */
export interface Tree {
  /** How far back the parent is; 0 for the root of a thread. */
  up: number[];
  fn: number[];
  /** The thread of each root. */
  rootThread: number[];
}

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
  command: string;
  startMs: number;
  durationNs: number;
  recorded: string[];
  supported: string[];
  filtered: boolean;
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
  ][];
  omissions: string[];
}

export interface ReportData extends Common {
  run: Run;
  findings: Finding[];
  breakdown: Record<Part, number>;
  /** For each function. */
  mainParts: Part[];
  edges: [caller: number, callee: number, calls: Amount][];
  tables: Record<string, { columns: string[]; rows: unknown[][] }>;
  /** Missing when the source was left out. */
  sources?: Source[];
}

export interface Change {
  fn: number;
  old: number;
  new: number;
  significant: boolean;
}

/** `metrics` are the new profile's, and `oldMetrics` match them one for one. */
export interface DiffData extends Common {
  oldMetrics: Metric[];
  changes: Record<string, Change[]>;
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
