import type { FunctionComponent } from "preact";
import type { Data } from "../data";
import { states } from "../filter/filter";
import type { Whole } from "../filter/narrow";
import { Changes, DiffFlame } from "./Diff";
import { Collections } from "./Collections";
import { FlameGraph } from "./FlameGraph";
import { Functions } from "./Functions";
import { Jit } from "./Jit";
import { Locks } from "./Locks";
import { Memory } from "./Memory";
import { Overview } from "./Overview";
import { NoRegions, Regions } from "./Regions";
import { Timeline } from "./Timeline";
import { Types } from "./Types";

export interface Page {
  name: string;
  title: string;
  View: FunctionComponent;
  /** The values of `--record` that fill it. */
  features?: string[];
  /** Stands for the page where no option would fill it. */
  Empty?: FunctionComponent;
  hasData?: (report: Whole) => boolean;
}

const any = (...lists: unknown[][]) => lists.some((list) => list.length > 0);

const report: [Page, ...Page[]] = [
  { name: "overview", title: "Overview", View: Overview },
  { name: "flame", title: "Flame graph", View: FlameGraph },
  { name: "functions", title: "Functions", View: Functions },
  {
    name: "memory",
    title: "Memory",
    View: Memory,
    features: ["alloc", "live"],
    hasData: ({ allocations, censuses, ages }) => any(allocations, censuses, ages),
  },
  {
    name: "collections",
    title: "Collections",
    View: Collections,
    features: ["gc"],
    hasData: ({ gcs }) => any(gcs),
  },
  {
    name: "jit",
    title: "JIT",
    View: Jit,
    features: ["jit"],
    hasData: ({ jitEvents, counters, histograms, tierParts }) =>
      any(jitEvents, counters, histograms) || Object.values(tierParts).includes("compiled"),
  },
  {
    name: "types",
    title: "Types",
    View: Types,
    features: ["types"],
    hasData: ({ sites }) => any(sites),
  },
  {
    name: "locks",
    title: "Locks",
    View: Locks,
    features: ["locks"],
    hasData: ({ locks, pieces }) =>
      any(locks) || pieces.times.state.includes(states.indexOf("global-lock")),
  },
  { name: "timeline", title: "Timeline", View: Timeline },
  {
    name: "regions",
    title: "Regions and tasks",
    View: Regions,
    Empty: NoRegions,
    hasData: ({ regions, awaits, stalls }) => any(regions, awaits, stalls),
  },
];

const comparison: [Page, ...Page[]] = [
  { name: "flame", title: "Flame graph", View: DiffFlame },
  { name: "functions", title: "Functions", View: Changes },
];

export function pagesOf(data: Data): [Page, ...Page[]] {
  return "run" in data ? report : comparison;
}
