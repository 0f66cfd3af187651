import { useMemo } from "preact/hooks";
import type { Data, ReportData } from "./data";
import { filterOf } from "./filter/filter";
import { narrow, wholeOf, type Whole } from "./filter/narrow";
import { indexFunctions, type Profile } from "./profile";
import type { Route } from "./route";

function withoutLibraries(data: ReportData): ReportData {
  if (!data.withoutLibraries) return data;
  const ofSource = data.omissions.filter(({ topic }) => topic === "source");
  const omissions = new Map(
    [...data.withoutLibraries.omissions, ...ofSource].map((each) => [each.text, each]),
  );
  return { ...data, ...data.withoutLibraries, omissions: [...omissions.values()] };
}

/** The data under the filter that is in the address. */
export function useFiltered(data: Data, route: Route): Profile {
  const indexed = useMemo(() => new Map<boolean, Whole>(), [data]);
  const filter = filterOf(route);
  return useMemo(() => {
    if (!("run" in data)) return { data, functions: indexFunctions(data) };
    let whole = indexed.get(filter.hideLibraries);
    if (!whole) {
      const variant = filter.hideLibraries ? withoutLibraries(data) : data;
      indexed.set(filter.hideLibraries, (whole = wholeOf(variant, indexFunctions(variant))));
    }
    return { data: narrow(whole, filter), functions: whole.byId };
  }, [data, JSON.stringify(filter)]);
}
