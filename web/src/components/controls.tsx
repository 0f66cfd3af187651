// Controls whose state is a setting in the address.
import type { VNode } from "preact";
import type { Metric } from "../data";
import { useProfile, useReport } from "../profile";
import { useRoute, type Settings } from "../route";
import { processTitle } from "./names";

interface ChoiceProps {
  label: string;
  setting: string;
  value: string;
  options: (readonly [value: string, label: string])[];
  /** Other settings that lose their meaning when this one changes. */
  resets?: Settings;
}

export function Select({ label, setting, value, options, resets }: ChoiceProps) {
  const route = useRoute();
  if (options.length < 2) return null;
  return (
    <label class="control">
      {label}
      <select
        name={setting}
        value={value}
        onChange={(event) => route.set({ ...resets, [setting]: event.currentTarget.value })}
      >
        {options.map(([option, text]) => (
          <option value={option}>{text}</option>
        ))}
      </select>
    </label>
  );
}

export function Switch({ label, setting, value, options, resets }: ChoiceProps) {
  const route = useRoute();
  return (
    <div class="switch" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button
          aria-pressed={option === value}
          onClick={() => route.set({ ...resets, [setting]: option })}
        >
          {text}
        </button>
      ))}
    </div>
  );
}

export function Search({ subject = "functions and files" }: { subject?: string }) {
  const route = useRoute();
  return (
    <input
      type="search"
      aria-label={`Search ${subject}`}
      placeholder={`Search ${subject}  /`}
      value={route.get("search")}
      onInput={(event) => route.set({ search: event.currentTarget.value }, "typing")}
      onKeyDown={(event) => {
        if (event.key === "Escape") route.set({ search: null });
      }}
    />
  );
}

export function MetricSelect({ metric }: { metric: Metric }) {
  const options = useProfile().data.metrics.map(({ name, title }) => [name, title] as const);
  return <Select label="Metric" setting="metric" value={metric.name} options={options} />;
}

/** For a chart of one process: the one that the address names, or else the busiest with rows. */
export function useProcessChoice(rows: { process: number }[]): [id: number, control: VNode] {
  const { processes } = useReport();
  const having = new Set(rows.map(({ process }) => process));
  const choices = processes.filter(({ id }) => having.has(id)).sort((a, b) => b.cpu_ns - a.cpu_ns);
  const wanted = useRoute().get("chart");
  const id = (choices.find((process) => String(process.id) === wanted) ?? choices[0])?.id ?? 0;
  const options = choices.map((process) => [String(process.id), processTitle(process)] as const);
  return [id, <Select label="Charts of" setting="chart" value={String(id)} options={options} />];
}
