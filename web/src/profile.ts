// The page's data, indexed, and how components get at it.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Data, DiffData, Metric, Part } from "./data";
import { shortNames } from "./files";
import type { Report } from "./filter/narrow";
import type { Amount } from "./format";
import { useRoute } from "./route";
import { found } from "./search";

export interface Fn {
  id: number;
  /** Its place in a metric's arrays. */
  index: number;
  name: string;
  file: string | null;
  /** As much of the file's path as tells it from the others. */
  shortFile: string;
  line: number;
  kind: string;
  part: Part;
  estimated: boolean;
  library: boolean;
}

/** Every profile has these two ids. */
export const threadFn = 0;
export const profilerFn = 1;

export interface Profile {
  /** A report is under the filter. */
  data: Report | DiffData;
  functions: Map<number, Fn>;
}

export function indexFunctions(data: Data): Map<number, Fn> {
  const short = shortNames(data.functions.flatMap(([, , file]) => file ?? []));
  return new Map(
    data.functions.map(([id, name, file, line, kind, estimated, library], index) => {
      const part = ("run" in data && data.mainParts[index]) || "script";
      const shortFile = short.get(file ?? "") ?? "";
      return [id, { id, index, name, file, shortFile, line, kind, part, estimated, library }];
    }),
  );
}

export const ProfileContext = createContext<Profile | null>(null);

export function useProfile(): Profile {
  const profile = useContext(ProfileContext);
  if (!profile) throw new Error("The page has no profile");
  return profile;
}

export function useReport(): Report {
  const { data } = useProfile();
  if (!("run" in data)) throw new Error("A comparison has no such page");
  return data;
}

export function metricNamed(data: Pick<Data, "metrics">, name: string): Metric | undefined {
  return data.metrics.find((metric) => metric.name === name);
}

/** What ranks the code unless the user chooses: wall time, or calls where that is distorted. */
export function usualMetric(data: Pick<Data, "metrics">): Metric | undefined {
  const wall = metricNamed(data, "wall");
  return (wall?.distorted && metricNamed(data, "calls")) || wall || data.metrics[0];
}

/** The metric that the address names, or else the most useful one. */
export function useMetric(): Metric | undefined {
  const { data } = useProfile();
  return (
    metricNamed(data, useRoute().get("metric")) ??
    metricNamed(data, "firstMetric" in data ? data.firstMetric : "") ??
    usualMetric(data)
  );
}

/** Whether a figure of the metric is marked with ~. */
export function isRough(metric: Metric | undefined, fn?: Fn): boolean {
  return Boolean(
    metric?.estimated || metric?.distorted || (fn?.estimated && metric?.unit === "ns"),
  );
}

export function selfOf(metric: Metric | undefined, fn: Fn | undefined): Amount {
  return fn ? (metric?.functionSelf[fn.index] ?? null) : null;
}

export function totalOf(metric: Metric | undefined, fn: Fn | undefined): Amount {
  return fn ? (metric?.functionTotal[fn.index] ?? null) : null;
}

/** The user's own code. */
export function isOwn(fn: Fn | undefined): boolean {
  return fn?.kind === "script" && !fn.library;
}

/** A short place, such as `parser.lua:12`. */
export function placeOf(fn: Fn, line: number | null = null): string {
  return fn.shortFile && (line || fn.line) ? `${fn.shortFile}:${line || fn.line}` : fn.shortFile;
}

export function matches(fn: Fn, search: string): boolean {
  return found(search, fn.name, placeOf(fn));
}
