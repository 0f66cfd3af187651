// Each thread's lane of the timeline.
import { cellsOf, eachTime, unknownState } from "../filter/activity";
import type { Report } from "../filter/narrow";
import { at } from "../numbers";
import { nearest } from "../paths";
import { isOwn } from "../profile";

export const laneCells = 120;

/** Names go in these wider cells, so that they stay readable however long the run is. */
const nameCells = 6;

export const stateCount = unknownState + 1;

export interface Lane {
  wall: number;
  cpu: number;
  /** Wall time by cell, and within each by state. */
  times: Float64Array;
  /** For each of the wider cells, wall time by function. */
  functions: Map<number, number>[];
}

/** A moment is named after its innermost function that is the program's own, if there is one. */
export function lanesOf(report: Report): Map<number, Lane> {
  const { tree, from, to, threadOf, pieces } = report;
  const own = nearest(tree, report.byId, isOwn);
  const [spread, spreadNames] = [cellsOf(from, to, laneCells), cellsOf(from, to, nameCells)];
  const listed = new Set(report.threads.map(({ id }) => id));
  const lanes = new Map<number, Lane>();
  eachTime(report, report.filter, ({ index, node, wall, cpu, start, end }) => {
    if (!listed.has(at(threadOf, node))) return;
    const lane = lanes.get(at(threadOf, node)) ?? {
      wall: 0,
      cpu: 0,
      times: new Float64Array(laneCells * stateCount),
      functions: Array.from({ length: nameCells }, () => new Map<number, number>()),
    };
    lanes.set(at(threadOf, node), lane);
    lane.wall += wall;
    lane.cpu += cpu;
    const state = at(pieces.times.state, index);
    // Where the state is not known, CPU time still says how much of it was running.
    const running = state === unknownState ? Math.min(cpu, wall) : 0;
    spread(start, end, (cell, part) => {
      const first = cell * stateCount;
      lane.times[first] = at(lane.times, first) + running * part;
      lane.times[first + state] = at(lane.times, first + state) + (wall - running) * part;
    });
    const fn = at(tree.fn, at(own, node) < 0 ? node : at(own, node));
    spreadNames(start, end, (cell, part) => {
      lane.functions[cell]?.set(fn, (lane.functions[cell].get(fn) ?? 0) + wall * part);
    });
  });
  return lanes;
}

/**
 * The function with the most time in each wider cell. Neighbours with the same one are joined, and
 * a name starts where its time does. `first` and `end` are cells of the lane.
 */
export function namesOf({ functions, times }: Lane, cellNs: number) {
  const width = laneCells / nameCells;
  const isVisible = (cell: number) =>
    times.subarray(cell * stateCount, (cell + 1) * stateCount).some((ns) => ns > cellNs / 20);
  const runs: { fn: number; first: number; end: number }[] = [];
  functions.forEach((byFunction, wide) => {
    const fn = [...byFunction].sort((a, b) => b[1] - a[1])[0]?.[0];
    const [last, end] = [runs.at(-1), (wide + 1) * width];
    let first = wide * width;
    while (first < end && !isVisible(first)) first++;
    if (last && (last.fn === fn || first === end)) last.end = end;
    else if (fn !== undefined && first < end) runs.push({ fn, first, end });
  });
  // A name that starts too late to be read gives way to the next.
  return runs.filter(({ first, end }) => end - first >= width / 2);
}
