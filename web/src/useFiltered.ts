import { useMemo } from "preact/hooks";
import { hidesLibraries, showsIdle, type Data, type ReportData } from "./data";
import { filterOf, type Filter } from "./filter/filter";
import { narrow, wholeOf, type Whole } from "./filter/narrow";
import { indexFunctions, type Profile } from "./profile";
import type { Route } from "./route";

function variantOf(data: ReportData, switches: number): ReportData {
  const variant = data.variants[switches];
  if (!variant) return data;
  return {
    ...data,
    ...variant,
    tables: { ...data.tables, ...variant.tables },
    pieces: { ...data.pieces, ...variant.pieces },
    omissions: [...variant.omissions, ...data.omissions.filter(({ topic }) => topic === "source")],
  };
}

function switchesOf({ variants }: ReportData, { hideLibraries, showIdle }: Filter): number {
  return (
    (hideLibraries && variants[hidesLibraries] ? hidesLibraries : 0) |
    (showIdle && variants[showsIdle] ? showsIdle : 0)
  );
}

/** The data under the filter that is in the address. */
export function useFiltered(data: Data, route: Route): Profile {
  const indexed = useMemo(() => new Map<number, Whole>(), [data]);
  const asked = filterOf(route);
  return useMemo(() => {
    if (!("run" in data)) return { data, functions: indexFunctions(data) };
    const wholeUnder = (filter: Filter) => {
      const switches = switchesOf(data, filter);
      const variant = variantOf(data, switches);
      const whole = indexed.get(switches) ?? wholeOf(variant, indexFunctions(variant));
      indexed.set(switches, whole);
      return whole;
    };
    // Whoever chooses a service thread wants to see it.
    const thread = wholeUnder(asked).threads.find(({ id }) => id === asked.thread);
    const filter = thread?.kind === "service" ? { ...asked, showIdle: true } : asked;
    const whole = wholeUnder(filter);
    return { data: narrow(whole, filter), functions: whole.byId };
  }, [data, JSON.stringify(asked)]);
}
