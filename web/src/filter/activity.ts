// What the threads did over time, and in which states.
import { at } from "../numbers";
import { states, type Filter } from "./filter";
import type { Report } from "./narrow";
import { eachPiece } from "./pieces";

/** The colour of each state in the style sheet, by its number. The last is the unknown one. */
export const stateColours = [
  "compiled",
  "collector",
  "compiler",
  "native",
  "interpreter",
  "unknown",
  "waiting",
];
export const unknownState = states.length;

/** Visits the pieces of time that the filter keeps, with the node of the tree that each is in. */
export function eachTime(
  report: Report,
  filter: Filter,
  visit: (piece: {
    index: number;
    node: number;
    wall: number;
    cpu: number;
    start: number;
    end: number;
  }) => void,
) {
  const { times } = report.pieces;
  const { wall = [], cpu = [] } = times.values;
  eachPiece(times, filter, (index, part, start, end) => {
    const node = at(times.owner, index) >> 1;
    if (!report.counted[node]) return;
    visit({
      index,
      node,
      wall: Math.round(at(wall, index) * part),
      cpu: Math.round(at(cpu, index) * part),
      start: Math.max(start, filter.from ?? 0),
      end: Math.min(end, filter.to ?? Infinity),
    });
  });
}

/** Cuts the time from `from` to `to` into cells, and visits those that a stretch has a part in. */
export function cellsOf(from: number, to: number, count: number) {
  const width = Math.max(to - from, 1) / count;
  return (start: number, end: number, visit: (cell: number, part: number) => void) => {
    const first = Math.max(0, Math.min(count - 1, Math.floor((start - from) / width)));
    const stop = Math.min(end, to);
    if (stop <= start) {
      visit(first, 1);
      return;
    }
    for (let cell = first; cell < count && from + cell * width < stop; cell++) {
      const shared =
        Math.min(stop, from + (cell + 1) * width) - Math.max(start, from + cell * width);
      visit(cell, shared / (stop - start));
    }
  };
}

/** Wall time by state, and for the global lock by the thread that held it. */
export function timeByState(report: Report) {
  const byState = new Float64Array(unknownState + 1);
  const byHolder = new Map<number | null, number>();
  const { state: stateOf, holder: holderOf } = report.pieces.times;
  eachTime(report, report.filter, ({ index, wall }) => {
    const [state, holder] = [at(stateOf, index), holderOf[index] ?? null];
    byState[state] = at(byState, state) + wall;
    if (states[state] === "global-lock") byHolder.set(holder, (byHolder.get(holder) ?? 0) + wall);
  });
  return { byState, byHolder };
}
