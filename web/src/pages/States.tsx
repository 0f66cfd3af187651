import { useMemo } from "preact/hooks";
import { Card, Split, Swatch } from "../components/figures";
import { threadTitle } from "../components/names";
import { field, Table } from "../components/Table";
import { stateColours, timeByState, unknownState } from "../filter/activity";
import { states, stateTitles } from "../filter/filter";
import { amount, plural } from "../format";
import { sum } from "../numbers";
import { isRough, metricNamed, useReport } from "../profile";
import { useRoute } from "../route";

export function titleOfState(number: number): string {
  const state = states[number];
  return state ? stateTitles[state] : "State not known";
}

export function StateLegend({ isSeen }: { isSeen: (state: number) => boolean }) {
  return (
    <ul class="legend faint">
      {stateColours.map(
        (colour, state) =>
          isSeen(state) && (
            <li>
              <Swatch colour={colour} />
              {state === unknownState ? "Off the CPU" : titleOfState(state)}
            </li>
          ),
      )}
    </ul>
  );
}

export function useTimeByState() {
  const report = useReport();
  return useMemo(() => timeByState(report), [report]);
}

/** What the shares leave out. The figures are the whole run's, so a filter hides them. */
export function Idleness() {
  const { summary, narrowed, whole } = useReport();
  const route = useRoute();
  const { idleNs, idleThreads, idleProcesses, serviceThreads, serviceCpuNs } = summary;
  if (!idleNs && !serviceThreads) return null;
  const leftOut = [
    idleNs && `${amount(idleNs, "ns")} of waiting for work`,
    serviceThreads &&
      `${plural(serviceThreads, "service thread")} with ${amount(serviceCpuNs, "ns")} of CPU`,
  ];
  const idlers = [
    plural(idleThreads, "thread"),
    whole.processes.length > 1 && idleProcesses && plural(idleProcesses, "process", "processes"),
  ];
  return (
    <p class="faint" id="idle">
      Left out as idle:{" "}
      {narrowed ? "waiting for work, and service threads" : leftOut.filter(Boolean).join(" and ")}.{" "}
      {!narrowed && idleThreads > 0 && `${idlers.filter(Boolean).join(" and ")} did little else. `}
      <button class="clear" onClick={() => route.set({ idle: "show" })}>
        Count it
      </button>
    </p>
  );
}

export function StateSplit() {
  const report = useReport();
  const slices = [...useTimeByState().byState].map((value, state) => ({
    title: titleOfState(state),
    colour: stateColours[state] ?? "unknown",
    value,
  }));
  return (
    <Card title="What the threads were doing" hint="Wall time of all threads, by state.">
      <div class="stack tight" id="states">
        <Split slices={slices} unit="ns" estimated={isRough(metricNamed(report, "wall"))} />
      </div>
      <Idleness />
    </Card>
  );
}

export function LockHolders() {
  const report = useReport();
  const route = useRoute();
  const rows = [...useTimeByState().byHolder].map(([thread, waited]) => ({ thread, waited }));
  const whole = sum(rows, ({ waited }) => waited);
  if (!whole) return null;
  const estimated = isRough(metricNamed(report, "wall"));
  return (
    <Card
      title="Who held the global lock"
      hint={
        <a href={route.link("flame", { metric: "wall", state: "global-lock" })}>
          See who waited, by call path
        </a>
      }
    >
      <Table
        id="holders"
        rows={rows}
        sort="waited"
        pageSize={5}
        columns={[
          {
            key: "thread",
            title: "Holder",
            value: ({ thread }) => thread ?? "",
            render: ({ thread }) =>
              thread === null ? (
                <span class="faint">(not known)</span>
              ) : (
                <a href={route.link("flame", { metric: "cpu", thread, state: null })}>
                  {threadTitle(report.whole, thread)}
                </a>
              ),
          },
          field("waited", "Others waited", { unit: "ns", estimated, shareOf: whole }),
        ]}
      />
    </Card>
  );
}
