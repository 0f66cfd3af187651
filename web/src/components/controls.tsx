// Controls whose state is a setting in the address.
import type { VNode } from "preact";
import type { Metric } from "../data";
import { useProfile, useReport } from "../profile";
import { useRoute, type Settings } from "../route";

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

export function Search() {
  const route = useRoute();
  return (
    <input
      type="search"
      aria-label="Search functions and files"
      placeholder="Search functions and files  /"
      value={route.get("search")}
      onInput={(event) => route.set({ search: event.currentTarget.value })}
    />
  );
}

export function MetricSelect({ metric }: { metric: Metric }) {
  const options = useProfile().data.metrics.map(({ name, title }) => [name, title] as const);
  return <Select label="Metric" setting="metric" value={metric.name} options={options} />;
}

/** The process that the address names, or else the first of those that have rows. */
export function useProcessChoice(rows: { process: number }[]): [id: number, control: VNode] {
  const { processes } = useReport();
  const having = new Set(rows.map(({ process }) => process));
  const choices = processes.filter(({ id }) => having.has(id));
  const wanted = useRoute().get("process");
  const id = (choices.find((process) => String(process.id) === wanted) ?? choices[0])?.id ?? 0;
  const control = (
    <Select
      label="Process"
      setting="process"
      value={String(id)}
      options={choices.map((process) => [String(process.id), `${process.pid} ${process.command}`])}
      resets={{ census: null, since: null, until: null }}
    />
  );
  return [id, control];
}
