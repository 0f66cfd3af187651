// The first screen under a filter, as overview.c, own_code.c and startup.c in src/analyze have it.
import type { Metric } from "../data";
import type { Amount } from "../format";
import { at, groupBy, largest, sum } from "../numbers";
import { nearest, outerAlike, totalsOf } from "../paths";
import { isOwn, isRough, metricNamed, profilerFn, selfOf, usualMetric } from "../profile";
import type { Rows, Tables } from "../tables";
import { cellsOf, eachTime, timeByState } from "./activity";
import { aspectsOf, overlap, states } from "./filter";
import { narrow, type Report } from "./narrow";

export interface Answer extends Pick<Tables, "ownCode" | "hottest"> {
  elapsedNs: number;
  elapsedEstimated: boolean;
  cpuNs: Amount;
  cpuEstimated: boolean;
  startupNs: number;
  ranksSteady: boolean;
  rankedNs: number;
  rankedCalls: number;
}

const leastStartupShare = 0.005;
const nearlyAll = 0.95;
const coverageCells = 1000;

/** The cost of each line of the user's functions, by what it called. −1 is the line itself. */
function callCosts({ tree, inside, byId, innerFunctions }: Report, metric: Metric) {
  const totals = totalsOf(tree, metric);
  const own = nearest(tree, byId, isOwn);
  const parentOf = (node: number) => (tree.up[node] ? node - at(tree.up, node) : -1);
  const owners = Int32Array.from(tree.fn, (fn, node) => (own[node] === node ? fn : -1));
  for (const { node, fn } of innerFunctions) {
    if (owners[at(own, parentOf(node))] === fn) owners[node] = fn;
  }
  const outer = outerAlike(tree, inside, (node) => at(owners, node));
  const calls = new Map<string, { fn: number; line: number; callee: number; cost: number }>();
  const charge = (node: number, callee: number, cost: number) => {
    const [fn, line] = [at(owners, node), at(tree.line, node)];
    const call = calls.get(`${fn} ${line} ${callee}`) ?? { fn, line, callee, cost: 0 };
    call.cost += cost;
    calls.set(`${fn} ${line} ${callee}`, call);
    return call;
  };
  const openCalls = new Map<number, { cost: number }>();
  totals.forEach((total, node) => {
    const parent = parentOf(node);
    if (!total || parent < 0) return;
    if (own[parent] === parent) openCalls.set(parent, charge(parent, at(tree.fn, node), total));
    if (own[node] !== node) return;
    const enclosing = openCalls.get(at(outer, node));
    if (enclosing) enclosing.cost -= total;
    charge(node, -1, at(metric.nodeSelf, node) + at(metric.nodeOmitted, node));
  });
  return [...calls.values()].filter(({ cost }) => cost > 0);
}

function ownCodeOf(report: Report, metric: Metric): Rows["ownCode"][] {
  const relays = new Set(report.summary.relays);
  return [...groupBy(callCosts(report, metric), ({ fn }) => fn)].flatMap(([fn, calls]) => {
    const total = sum(calls, ({ cost }) => cost);
    const [hottest] = [...groupBy(calls, ({ line }) => line)]
      .map(([line, own]) => ({ line, own, cost: sum(own, ({ cost }) => cost) }))
      .sort((a, b) => Number(b.line > 0) - Number(a.line > 0) || b.cost - a.cost);
    if (!hottest) return [];
    const top = hottest.own.reduce((best, call) => (call.cost > best.cost ? call : best));
    if (relays.has(fn) && top.callee >= 0 && top.cost >= nearlyAll * total) return [];
    const callee_fn = top.callee < 0 ? null : top.callee;
    return [{ fn, total, line: hottest.line, line_total: hottest.cost, callee_fn }];
  });
}

function rankings(report: Report) {
  const [ranking, wall] = [usualMetric(report), metricNamed(report, "wall")];
  const calls = metricNamed(report, "calls");
  return {
    rankedNs: wall?.sum ?? 0,
    rankedCalls: calls?.sum ?? 0,
    ownCode: wall ? ownCodeOf(report, wall) : [],
    hottest: [...report.byId.values()].flatMap((fn) => {
      const row = { fn: fn.id, self: selfOf(ranking, fn) ?? 0, calls: selfOf(calls, fn) };
      return fn.id !== profilerFn && (row.self || row.calls) ? [row] : [];
    }),
  };
}

/** For how long any thread had time. Within a cell, threads are taken to overlap by chance. */
function covered(report: Report): Pick<Answer, "elapsedNs" | "elapsedEstimated"> {
  const cellNs = Math.max(report.to - report.from, 1) / coverageCells;
  const spread = cellsOf(report.from, report.to, coverageCells);
  const threads = new Map<number, Float64Array>();
  eachTime(report, report.filter, ({ node, wall, start, end }) => {
    const cells = threads.get(at(report.threadOf, node)) ?? new Float64Array(coverageCells);
    threads.set(at(report.threadOf, node), cells);
    spread(start, end, (cell, part) => (cells[cell] = at(cells, cell) + wall * part));
  });
  const lanes = [...threads.values()];
  let active = 0;
  for (let cell = 0; cell < coverageCells; cell++) {
    const free = lanes.reduce((left, lane) => left * Math.max(0, 1 - at(lane, cell) / cellNs), 1);
    active += (1 - free) * cellNs;
  }
  const longest = largest(lanes, (lane) => lane.reduce((a, b) => a + b));
  return {
    elapsedNs: Math.round(Math.min(Math.max(active, longest), report.aliveNs)),
    elapsedEstimated: lanes.length > 1,
  };
}

/** Samples place the threads' own CPU time in a stretch. The rest is spread over the updates. */
function processCpu(report: Report): Pick<Answer, "cpuNs" | "cpuEstimated"> {
  const { whole, processes, timeline, filter } = report;
  const allNs = sum(processes, ({ cpu_ns }) => cpu_ns);
  if (!aspectsOf(filter).includes("stretch")) return { cpuNs: allNs, cpuEstimated: false };
  const spreadNs = sum(
    timeline,
    ({ start_ns, duration_ns, cpu_ns }) =>
      (cpu_ns * overlap(filter, start_ns, start_ns + duration_ns)) / (duration_ns || 1),
  );
  let sampledNs = 0;
  eachTime(report, { ...filter, from: null, to: null }, ({ cpu }) => (sampledNs += cpu));
  const restNs = (spreadNs * Math.max(0, allNs - sampledNs)) / (allNs || 1);
  const ownNs = metricNamed(report, "cpu")?.sum ?? 0;
  return { cpuNs: Math.round(whole.run.hasLines ? ownNs + restNs : spreadNs), cpuEstimated: true };
}

export function answerOf(report: Report): Answer {
  const { summary, filter, whole, ownCode, hottest } = report;
  if (!report.narrowed)
    return { ...summary, elapsedEstimated: false, cpuEstimated: false, ownCode, hottest };
  const wallOf = (part: Report) => metricNamed(part, "wall")?.sum ?? 0;
  const hasStartup = !filter.hideStartup && whole.pieces.times.startup;
  const steady = hasStartup ? narrow(whole, { ...filter, hideStartup: true }) : report;
  const startup = wallOf(report) - wallOf(steady);
  const startupNs = startup < leastStartupShare * wallOf(report) ? 0 : startup;
  const hasIdled = () => at(timeByState(report).byState, states.indexOf("idle")) > 0;
  const ranksSteady =
    startupNs > 0 &&
    wallOf(steady) > 0 &&
    (wallOf(steady) >= startup || summary.idleNs > 0 || hasIdled());
  const cpu = metricNamed(report, "cpu");
  const choosesWork = aspectsOf(filter).some((each) => ["region", "state", "stage"].includes(each));
  return {
    ...(choosesWork ? covered(report) : { elapsedNs: report.aliveNs, elapsedEstimated: false }),
    ...(choosesWork || filter.thread !== null
      ? { cpuNs: cpu?.sum ?? null, cpuEstimated: isRough(cpu) }
      : processCpu(report)),
    startupNs,
    ranksSteady,
    ...rankings(ranksSteady ? steady : report),
  };
}
