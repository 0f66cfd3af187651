// The page's data, indexed, and how components get at it.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Data, Metric, Part, ReportData } from "./data";
import type { Amount } from "./format";
import { useRoute } from "./route";
import { readTables, type Tables } from "./tables";

export interface Fn {
  id: number;
  /** Its place in a metric's arrays. */
  index: number;
  name: string;
  file: string | null;
  line: number;
  kind: string;
  part: Part;
  estimated: boolean;
}

/** Every profile has these two ids. */
export const threadFn = 0;
export const profilerFn = 1;

export interface Profile {
  data: Data;
  functions: Map<number, Fn>;
  tables: Tables | null;
}

export function index(data: Data): Profile {
  const functions = new Map<number, Fn>();
  data.functions.forEach(([id, name, file, line, kind, estimated], index) => {
    const part = ("run" in data && data.mainParts[index]) || "script";
    functions.set(id, { id, index, name, file, line, kind, part, estimated });
  });
  return { data, functions, tables: "tables" in data ? readTables(data) : null };
}

export const ProfileContext = createContext<Profile | null>(null);

export function useProfile(): Profile {
  const profile = useContext(ProfileContext);
  if (!profile) throw new Error("The page has no profile");
  return profile;
}

export type Report = ReportData & Tables & { byId: Map<number, Fn> };

export function useReport(): Omit<Report, "tables"> {
  const { data, functions, tables } = useProfile();
  if (!tables || !("run" in data)) throw new Error("A comparison has no such page");
  return { ...data, ...tables, byId: functions };
}

export function metricNamed(data: Pick<Data, "metrics">, name: string): Metric | undefined {
  return data.metrics.find((metric) => metric.name === name);
}

/** The metric that the address names, or else the most useful one. */
export function useMetric(): Metric | undefined {
  const { data } = useProfile();
  return (
    metricNamed(data, useRoute().get("metric")) ??
    metricNamed(data, "firstMetric" in data ? data.firstMetric : "wall") ??
    data.metrics[0]
  );
}

export function selfOf(metric: Metric | undefined, fn: Fn | undefined): Amount {
  return fn ? (metric?.functionSelf[fn.index] ?? null) : null;
}

export function totalOf(metric: Metric | undefined, fn: Fn | undefined): Amount {
  return fn ? (metric?.functionTotal[fn.index] ?? null) : null;
}

export function matches(fn: Fn, search: string): boolean {
  return `${fn.name}\n${fn.file ?? ""}:${fn.line}`.toLowerCase().includes(search.toLowerCase());
}
