// The filter that every page obeys. It means what the command's options of the same names do.
import { filterKeys, type Route, type Settings } from "../route";

/** In the order of their numbers in the data, where one more stands for an unknown state. */
export const states = ["running", "global-lock", "lock", "blocked", "await", "idle"] as const;
export type State = (typeof states)[number];

export const stateTitles: Record<State, string> = {
  running: "Running",
  "global-lock": "Waiting for the global lock",
  lock: "Waiting for another lock",
  blocked: "Blocked on input or a timer",
  await: "Awaiting",
  idle: "Idle",
};

/** `null` keeps everything. Moments are nanoseconds. */
export interface Filter {
  process: number | null;
  thread: number | null;
  region: string | null;
  from: number | null;
  to: number | null;
  states: State[] | null;
  hideStartup: boolean;
  hideLibraries: boolean;
  /** Counts idle time and service threads. */
  showIdle: boolean;
}

export type Aspect = "process" | "thread" | "region" | "stretch" | "state" | "stage";

export const noFilter: Settings = Object.fromEntries(filterKeys.map((key) => [key, null]));

export function filterOf(route: Route): Filter {
  const number = (key: string, scale = 1) => {
    const value = route.get(key) ? Number(route.get(key)) : NaN;
    return Number.isFinite(value) && value >= 0 ? Math.round(value * scale) : null;
  };
  const named = route.get("state").split(",");
  const chosen = states.filter((state) => named.includes(state));
  return {
    process: number("process"),
    thread: number("thread"),
    region: route.get("region") || null,
    from: number("from", 1e9) || null,
    to: number("to", 1e9),
    states: chosen.length > 0 ? chosen : null,
    hideStartup: route.get("stage") === "steady",
    hideLibraries: route.get("library") === "hide",
    showIdle: route.get("idle") === "show" || chosen.includes("idle"),
  };
}

/**
 * The ways in which the filter narrows the data. Libraries and idle time are not among them,
 * because the command has worked those out in advance.
 */
export function aspectsOf(filter: Filter): Aspect[] {
  const { process, thread, region, from, to, states } = filter;
  const stage = filter.hideStartup || null;
  const values = { process, thread, region, stretch: from ?? to, state: states, stage };
  return (Object.keys(values) as Aspect[]).filter((aspect) => values[aspect] !== null);
}

/** Whether the filter keeps only some of the pieces of a call path. */
export function choosesPieces(filter: Filter): boolean {
  return aspectsOf(filter).some((aspect) => ["stretch", "state", "stage"].includes(aspect));
}

export function keepsState(filter: Filter, state: State | undefined): boolean {
  return !filter.states || (state !== undefined && filter.states.includes(state));
}

export function keepsMoment({ from, to }: Filter, ns: number): boolean {
  return ns >= (from ?? 0) && ns < (to ?? Infinity);
}

/** How much of the time from `start` to `end` is in the filter's stretch. */
export function overlap({ from, to }: Filter, start: number, end: number): number {
  return Math.max(0, Math.min(end, to ?? Infinity) - Math.max(start, from ?? 0));
}

export function quoted(word: string): string {
  return /^[\w./:=,+@%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The filter as options of the command. With `startMs`, its moments become clock times. */
export function optionsOf(filter: Filter, startMs?: number): string[] {
  const time = (ns: number | null) => {
    if (ns === null) return null;
    return startMs === undefined ? `${ns / 1e9}s` : new Date(startMs + ns / 1e6).toISOString();
  };
  const values = {
    process: filter.process,
    thread: filter.thread,
    region: filter.region,
    from: time(filter.from),
    to: time(filter.to),
    state: filter.states?.join(",") ?? null,
    stage: filter.hideStartup ? "steady" : null,
  };
  return [
    ...Object.entries(values).flatMap(([name, value]) =>
      value === null ? [] : [`--${name} ${quoted(String(value))}`],
    ),
    ...(filter.hideLibraries ? ["--hide-library"] : []),
    ...(filter.showIdle ? ["--idle"] : []),
  ];
}
