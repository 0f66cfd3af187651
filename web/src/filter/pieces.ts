// Figures with their moments and states. src/html/pieces.c writes them.
import type { Pieces } from "../data";
import { at } from "../numbers";
import { keepsMoment, keepsState, overlap, states, type Filter } from "./filter";

/** Visits the pieces that the filter keeps. `part`, up to 1, is how much of one is in the stretch. */
export function eachPiece(
  pieces: Pieces,
  filter: Filter,
  visit: (index: number, part: number, start: number, end: number) => void,
) {
  const wanted = [...states, undefined].map((state) => keepsState(filter, state));
  let first = 0;
  for (const [start, end, stop] of pieces.spans) {
    const part =
      end > start
        ? overlap(filter, start, end) / (end - start)
        : Number(keepsMoment(filter, start));
    for (let index = first; part > 0 && index < stop; index++) {
      if (filter.hideStartup && pieces.startup?.[index]) continue;
      if (wanted[at(pieces.state, index)]) visit(index, part, start, end);
    }
    first = stop;
  }
}

export interface Sums {
  byOwner: Float64Array;
  /** The stretch ends inside a piece whose figure need not be spread evenly. */
  estimated: boolean;
}

export function sumByOwner(pieces: Pieces, name: string, filter: Filter, owners: number): Sums {
  const sums = { byOwner: new Float64Array(owners), estimated: false };
  const values = pieces.values[name];
  if (!values) return sums;
  const isSampled = "wall" in pieces.values;
  const offGrid = [filter.from, filter.to].some((ns) => (ns ?? 0) % pieces.cellNs !== 0);
  eachPiece(pieces, filter, (index, part) => {
    const [owner, value] = [at(pieces.owner, index), at(values, index)];
    sums.byOwner[owner] = at(sums.byOwner, owner) + Math.round(value * part);
    if (part < 1 && value > 0) {
      sums.estimated ||= offGrid || !isSampled || at(pieces.state, index) === states.length;
    }
  });
  return sums;
}
