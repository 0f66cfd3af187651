// The call tree and its metrics under a filter, as src/read/select.c and stretch.c make them.
import type { Metric, ReportData, Tree } from "../data";
import { at } from "../numbers";
import { outerAlike, totalsOf } from "../paths";
import type { Fn } from "../profile";
import { choosesPieces, type Filter } from "./filter";
import { sumByOwner } from "./pieces";

export interface Selection {
  /** Has the nodes of the whole tree. A chosen region hangs directly under its thread's root. */
  tree: Tree;
  /** The nodes that are in the tree under the filter. */
  inside: Uint8Array;
  /** The nodes whose own figures count. A root's do not when a region is chosen. */
  counted: Uint8Array;
  threadOf: Int32Array;
}

export function keepsThread(
  filter: Filter,
  row: { process: number | null; thread: number | null },
) {
  return (
    (filter.process === null || filter.process === row.process) &&
    (filter.thread === null || filter.thread === row.thread)
  );
}

export function selectNodes(
  data: Omit<ReportData, "tables">,
  functions: Map<number, Fn>,
  filter: Filter,
): Selection {
  const { tree, scopes } = data;
  const size = tree.up.length;
  const up = Int32Array.from(tree.up);
  const [inside, counted] = [new Uint8Array(size), new Uint8Array(size)];
  const threadOf = new Int32Array(size);
  for (let node = 0, roots = 0, root = 0, thread = 0; node < size; node++) {
    if (!up[node]) {
      const scope = scopes[at(tree.rootScope, roots++)];
      const owner = scope && "thread" in scope ? scope : { process: -1, thread: -1 };
      [root, thread] = [node, owner.thread];
      inside[node] = Number(keepsThread(filter, owner));
      counted[node] = filter.region === null ? at(inside, node) : 0;
    } else if (counted[node - at(up, node)]) {
      inside[node] = counted[node] = 1;
    } else if (inside[root]) {
      const fn = functions.get(at(tree.fn, node));
      if (fn?.kind === "region" && fn.name === filter.region) {
        inside[node] = counted[node] = 1;
        up[node] = node - root;
      }
    }
    threadOf[node] = thread;
  }
  return { tree: { ...tree, up }, inside, counted, threadOf };
}

function selfFigures(
  data: Omit<ReportData, "tables">,
  metric: Metric,
  filter: Filter,
  counted: Uint8Array,
) {
  const pieces = [data.pieces.times, data.pieces.counts].find(
    ({ values }) => metric.name in values,
  );
  const timed =
    choosesPieces(filter) && pieces && sumByOwner(pieces, metric.name, filter, 2 * counted.length);
  const [nodeSelf, nodeOmitted] = [
    new Float64Array(counted.length),
    new Float64Array(counted.length),
  ];
  for (let node = 0; node < counted.length; node++) {
    if (!counted[node]) continue;
    nodeSelf[node] = timed ? at(timed.byOwner, 2 * node) : at(metric.nodeSelf, node);
    nodeOmitted[node] = timed ? at(timed.byOwner, 2 * node + 1) : at(metric.nodeOmitted, node);
  }
  return {
    nodeSelf,
    nodeOmitted,
    estimated: metric.estimated || Boolean(timed && timed.estimated),
  };
}

export function narrowMetrics(
  data: Omit<ReportData, "tables">,
  metrics: Metric[],
  functions: Map<number, Fn>,
  filter: Filter,
  { tree, inside, counted }: Selection,
): Metric[] {
  const outer = outerAlike(tree, inside, (node) => at(tree.fn, node));
  const indices = Int32Array.from(tree.fn, (id) => functions.get(id)?.index ?? 0);
  return metrics.map((metric) => {
    const own = selfFigures(data, metric, filter, counted);
    const totals = totalsOf(tree, own);
    const [selves, wholes] = [new Float64Array(functions.size), new Float64Array(functions.size)];
    let sum = 0;
    for (let node = 0; node < totals.length; node++) {
      if (!totals[node]) continue;
      const index = at(indices, node);
      selves[index] = at(selves, index) + at(own.nodeSelf, node);
      if (at(outer, node) < 0) wholes[index] = at(wholes, index) + at(totals, node);
      if (!tree.up[node]) sum += at(totals, node);
    }
    const whereKnown = (figures: Float64Array) =>
      metric.functionSelf.map((known, index) => (known === null ? null : at(figures, index)));
    return {
      ...metric,
      ...own,
      sum,
      functionSelf: whereKnown(selves),
      functionTotal: whereKnown(wholes),
    };
  });
}
