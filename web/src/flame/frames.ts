// The call tree as frames of a flame graph, which are made only when they are looked at.
import type { Metric, Tree } from "../data";
import { at, groupBy, sum } from "../numbers";
import { totalsOf } from "../paths";
import { profilerFn, selfOf, type Fn } from "../profile";

/** The ids of frames that are no function. */
export const everything = -1;
export const leftOut = -2;

export interface Frame {
  fn: number;
  parent: Frame | null;
  /** One figure for each of the graph's metrics. The first gives the width. */
  totals: number[];
  selves: number[];
  children: () => Frame[];
}

export interface View {
  tree: Tree;
  functions: Map<number, Fn>;
  metrics: Metric[];
  inverted: boolean;
}

export function width(frame: Frame): number {
  return frame.totals[0] ?? 0;
}

/** Orders the children by width, and gives what they do not account for to a frame of its own. */
function frame(
  fn: number,
  parent: Frame | null,
  totals: number[],
  selves: number[],
  expand: (parent: Frame) => Frame[],
): Frame {
  let children: Frame[] | undefined;
  const made: Frame = {
    fn,
    parent,
    totals,
    selves,
    children() {
      if (children) return children;
      const all = expand(made);
      const rest = totals.map(
        (total, i) => total - at(selves, i) - sum(all, (child) => at(child.totals, i)),
      );
      all.sort((a, b) => width(b) - width(a) || a.fn - b.fn);
      all.push(frame(leftOut, made, rest, rest, () => []));
      return (children = all.filter((child) => width(child) >= 1));
    },
  };
  return made;
}

function topDown(view: View, nodes: number[], whole: number[], totals: Float64Array[]): Frame {
  const { tree, metrics } = view;
  const below = groupBy(nodes, (node) => (tree.up[node] ? node - at(tree.up, node) : everything));
  const selves = (members: number[]) =>
    metrics.map(({ nodeSelf }) => sum(members, (node) => at(nodeSelf, node)));
  const expand = (members: number[]) => (parent: Frame) => {
    const children = members.flatMap((node) => below.get(node) ?? []);
    return [...groupBy(children, (node) => at(tree.fn, node))].map(([fn, group]): Frame => {
      const figures = totals.map((total) => sum(group, (node) => at(total, node)));
      return frame(fn, parent, figures, selves(group), expand(group));
    });
  };
  const roots = below.get(everything) ?? [];
  return frame(everything, null, whole, selves(roots), expand(roots));
}

/**
 * For the inverted graph: a node's own cost, which has been followed up its callers as far as
 * `reached`.
 */
interface Climb {
  origin: number;
  reached: number;
}

function bottomUp(view: View, nodes: number[], whole: number[]): Frame {
  const { tree, metrics } = view;
  const weigh = (climbs: Climb[]) =>
    metrics.map(({ nodeSelf }) => sum(climbs, ({ origin }) => at(nodeSelf, origin)));
  const byFunction = (climbs: Climb[]) => groupBy(climbs, ({ reached }) => at(tree.fn, reached));

  function caller(fn: number, parent: Frame, climbs: Climb[], totals = weigh(climbs)): Frame {
    const stepped = climbs.map(({ origin, reached }) => ({
      origin,
      reached: reached - at(tree.up, reached),
    }));
    const ended = stepped.filter(({ reached }) => !tree.up[reached]);
    const going = stepped.filter(({ reached }) => tree.up[reached]);
    return frame(fn, parent, totals, weigh(ended), (made) =>
      [...byFunction(going)].map(([next, group]) => caller(next, made, group)),
    );
  }

  const costly = nodes.filter((node) => metrics.some(({ nodeSelf }) => nodeSelf[node]));
  const leaves = byFunction(costly.map((origin) => ({ origin, reached: origin })));
  const nothing = metrics.map(() => 0);
  return frame(everything, null, whole, nothing, (root) => {
    // A function's own figure is exact even where the page lacks some of its paths.
    return [...view.functions.values()]
      .filter((fn) => fn.id !== profilerFn && selfOf(metrics[0], fn))
      .map((fn) => {
        const exact = metrics.map((metric) => selfOf(metric, fn) ?? 0);
        return caller(fn.id, root, leaves.get(fn.id) ?? [], exact);
      });
  });
}

export interface Graph {
  root: Frame;
  /** The first metric's total under these functions, with no stack counted twice. */
  totalUnder: (ids: Set<number>) => number;
}

export function graphOf(view: View): Graph {
  const { tree, metrics } = view;
  const totals = metrics.map((metric) => totalsOf(tree, metric));
  const nodes: number[] = [];
  for (let node = 0; node < tree.up.length; node++) {
    if (totals.some((total) => total[node])) nodes.push(node);
  }
  const whole = metrics.map((metric) => metric.sum);
  return {
    root: view.inverted ? bottomUp(view, nodes, whole) : topDown(view, nodes, whole, totals),
    totalUnder(ids) {
      const inside = new Uint8Array(tree.up.length);
      return sum(nodes, (node) => {
        const above = at(inside, node - at(tree.up, node));
        inside[node] = above || Number(ids.has(at(tree.fn, node)));
        return inside[node] && !above ? at(totals[0] ?? [], node) : 0;
      });
    },
  };
}

/** From the root to the frame. */
export function ancestry(frame: Frame): Frame[] {
  const frames = [];
  for (let above: Frame | null = frame; above; above = above.parent) frames.push(above);
  return frames.reverse();
}

/** A frame as text for the address. */
export function pathOf(frame: Frame): string {
  return ancestry(frame)
    .slice(1)
    .map(({ fn }) => fn)
    .join(".");
}

/** The frame at `path`, or the nearest above it that the graph has. */
export function follow(root: Frame, path: string): Frame {
  let reached = root;
  for (const id of path ? path.split(".") : []) {
    const child = reached.children().find(({ fn }) => fn === Number(id));
    if (!child) break;
    reached = child;
  }
  return reached;
}
