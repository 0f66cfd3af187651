// Figures that follow from the call tree, by the same rules as in src/read.
import type { Metric, Tree } from "./data";
import { at } from "./numbers";
import type { Fn } from "./profile";

export function totalsOf({ up }: Tree, metric: Pick<Metric, "nodeSelf" | "nodeOmitted">) {
  const totals = new Float64Array(up.length);
  for (let node = up.length - 1; node >= 0; node--) {
    totals[node] = at(totals, node) + at(metric.nodeSelf, node) + at(metric.nodeOmitted, node);
    const parent = node - at(up, node);
    if (parent !== node) totals[parent] = at(totals, parent) + at(totals, node);
  }
  return totals;
}

/** For each node, its nearest caller with the same key, or −1. `inside` marks those to look at. */
export function outerAlike({ up }: Tree, inside: Uint8Array, keyOf: (node: number) => number) {
  const outer = new Int32Array(up.length).fill(-1);
  const innermost = new Map<number, number>();
  const stack: number[] = [];
  for (let node = 0; node < up.length; node++) {
    if (!inside[node]) continue;
    const parent = up[node] ? node - at(up, node) : -1;
    for (let top; (top = stack.at(-1)) !== undefined && top !== parent; stack.pop()) {
      innermost.set(keyOf(top), at(outer, top));
    }
    outer[node] = innermost.get(keyOf(node)) ?? -1;
    innermost.set(keyOf(node), node);
    stack.push(node);
  }
  return outer;
}

/** For each node, itself or its nearest caller whose function passes the test, or −1. */
export function nearest(tree: Tree, functions: Map<number, Fn>, test: (fn: Fn) => boolean) {
  const passing = new Set([...functions.values()].filter(test).map(({ id }) => id));
  const found = new Int32Array(tree.up.length);
  for (let node = 0; node < found.length; node++) {
    const up = at(tree.up, node);
    found[node] = passing.has(at(tree.fn, node)) ? node : up ? at(found, node - up) : -1;
  }
  return found;
}

export interface Paths {
  tree: Tree;
  inside: Uint8Array;
  byId: Map<number, Fn>;
}

export interface LineCost {
  fn: number;
  line: number;
  self: number;
  total: number;
}

/** Self includes the native functions that a line ran. Under recursion the innermost line counts. */
export function linesOf({ tree, inside, byId }: Paths, metric: Metric, ids: Set<number>) {
  const totals = totalsOf(tree, metric);
  const outer = outerAlike(tree, inside, (node) => at(tree.fn, node));
  const script = nearest(tree, byId, ({ kind }) => kind === "script");
  const rows = new Map<string, LineCost>();
  const add = (node: number, field: "self" | "total", value: number) => {
    const [fn, line] = [at(tree.fn, node), at(tree.line, node)];
    if (node < 0 || !value || !ids.has(fn)) return;
    const row = rows.get(`${fn}:${line}`) ?? { fn, line, self: 0, total: 0 };
    row[field] += value;
    rows.set(`${fn}:${line}`, row);
  };
  for (let node = 0; node < totals.length; node++) {
    add(at(script, node), "self", at(metric.nodeSelf, node));
    add(node, "total", at(totals, node));
    add(at(outer, node), "total", -at(totals, node));
  }
  return [...rows.values()];
}

/** The totals between a function and each of its callers or callees, with no stack counted twice. */
export function neighboursOf(
  { tree, inside }: Paths,
  figures: { totals: Float64Array; calls: ArrayLike<number> },
  id: number,
  side: "callers" | "callees",
) {
  const farEnd = (node: number) => {
    const [callee, caller] = [at(tree.fn, node), at(tree.fn, node - at(tree.up, node))];
    if (!tree.up[node] || (side === "callers" ? callee : caller) !== id) return -1;
    return side === "callers" ? caller : callee;
  };
  const outer = outerAlike(tree, inside, farEnd);
  const rows = new Map<number, { fn: number; total: number; calls: number }>();
  for (let node = 0; node < outer.length; node++) {
    const fn = inside[node] ? farEnd(node) : -1;
    if (fn < 0) continue;
    const row = rows.get(fn) ?? { fn, total: 0, calls: 0 };
    row.calls += at(figures.calls, node);
    row.total += at(outer, node) < 0 ? at(figures.totals, node) : 0;
    rows.set(fn, row);
  }
  return [...rows.values()];
}
