import { useMemo } from "preact/hooks";
import { Card, Split, Swatch } from "../components/figures";
import { threadTitle } from "../components/names";
import { field, Table } from "../components/Table";
import { stateColours, timeByState, unknownState } from "../filter/activity";
import { states, stateTitles } from "../filter/filter";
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

function useTimeByState() {
  const report = useReport();
  return useMemo(() => timeByState(report), [report]);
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
