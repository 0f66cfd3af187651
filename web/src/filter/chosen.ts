// What the command worked out in advance for the filter bar. src/html/choices.c writes it.
import type { Finding } from "../data";
import { groupBy } from "../numbers";
import { totalOf } from "../profile";
import { readTables, type Tables } from "../tables";
import { aspectsOf } from "./filter";
import type { Report } from "./narrow";

/** The findings under this filter, or undefined if the page does not hold them. */
export function findingsOf({
  narrowed,
  findings,
  chosenFindings,
  filter,
}: Report): Finding[] | undefined {
  if (!narrowed) return findings;
  if (aspectsOf(filter).includes("stretch")) return undefined;
  const keys = ["process", "thread", "region", "hideStartup", "hideLibraries"] as const;
  const state = filter.states?.join(",") ?? null;
  return chosenFindings.find(
    (each) => each.state === state && keys.every((key) => each[key] === filter[key]),
  )?.findings;
}

/**
 * The type sites under this filter, or undefined. As in src/read/build_sites.c, a filter on call
 * paths keeps the sites of their functions.
 */
export function sitesOf(report: Report): Pick<Tables, "sites" | "seen" | "siteStates"> | undefined {
  const { filter, whole, byId, metrics } = report;
  if (!report.narrowed) return report;
  const packed = report.sitesByProcess[filter.process ?? -1];
  if (!packed && filter.process !== null && whole.processes.length > 1) return undefined;
  const { sites, seen } = packed ? readTables(packed) : report;
  const choosesPaths = filter.thread !== null || filter.region !== null || filter.hideStartup;
  const kept = sites.filter((site) => {
    const fn = byId.get(site.fn ?? NaN);
    if (choosesPaths) return metrics.some((metric) => totalOf(metric, fn));
    return !(filter.hideLibraries && fn?.library);
  });
  const siteStates = [...groupBy(kept, ({ state }) => state)].map(([state, own]) => ({
    state,
    count: own.length,
  }));
  return { sites: kept, seen, siteStates };
}
