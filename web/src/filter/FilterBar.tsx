import { useMemo } from "preact/hooks";
import { Select } from "../components/controls";
import { processTitle, threadTitle } from "../components/names";
import { hidesLibraries, showsIdle } from "../data";
import { at, largest } from "../numbers";
import { useReport } from "../profile";
import { useRoute } from "../route";
import { cellsOf, eachTime } from "./activity";
import { aspectsOf, noFilter, optionsOf, quoted, states, stateTitles, type Aspect } from "./filter";
import { across, Draggable } from "./Stretch";

const stripCells = 150;

/** CPU use over the whole run, with the chosen stretch marked. */
function Strip() {
  const report = useReport();
  const { run, filter, from, to } = report;
  const [start, length] = [run.fromNs, Math.max(run.durationNs, 1)];
  const outline = useMemo(() => {
    const load = new Array<number>(stripCells).fill(0);
    const spread = cellsOf(start, start + length, stripCells);
    eachTime(report, { ...filter, from: null, to: null }, (piece) =>
      spread(
        piece.start,
        piece.end,
        (cell, part) => (load[cell] = at(load, cell) + piece.cpu * part),
      ),
    );
    const most = largest(load, (value) => value) || 1;
    return `M0 1${load.map((value, cell) => `V${(1 - value / most).toFixed(3)}H${cell + 1}`).join("")}V1`;
  }, [report]);
  return (
    <Draggable from={start} to={start + length} class="strip">
      <svg viewBox={`0 0 ${stripCells} 1`} preserveAspectRatio="none">
        <title>CPU use over the run. Drag to choose a stretch.</title>
        <path d={outline} />
      </svg>
      {aspectsOf(filter).includes("stretch") && (
        <i
          class="dragged"
          style={{ left: across((from - start) / length), width: across((to - from) / length) }}
        />
      )}
    </Draggable>
  );
}

function Seconds({ setting, otherwise }: { setting: "from" | "to"; otherwise: number }) {
  const route = useRoute();
  return (
    <input
      // With a new key the box takes the address's value, and otherwise it keeps what is typed.
      key={route.get(setting)}
      name={setting}
      inputMode="decimal"
      aria-label={`${setting}, in seconds`}
      placeholder={(otherwise / 1e9).toFixed(2)}
      defaultValue={route.get(setting)}
      onChange={(event) =>
        route.set({ [setting]: event.currentTarget.value.trim().replace(",", ".") })
      }
    />
  );
}

function Choice(props: {
  label: string;
  setting: string;
  options: (readonly [string, string])[];
  needs: number;
}) {
  const value = useRoute().get(props.setting);
  if (!value && props.options.length < props.needs) return null;
  const isListed = !value || props.options.some(([option]) => option === value);
  return (
    <Select
      label={props.label}
      setting={props.setting}
      value={value}
      options={[["", "all"], ...props.options, ...(isListed ? [] : [[value, value] as const])]}
      resets={props.setting === "process" ? { thread: null } : {}}
    />
  );
}

function Tick(props: { label: string; setting: string; value: string; checked: boolean }) {
  const route = useRoute();
  return (
    <label class="control">
      <input
        type="checkbox"
        name={props.setting}
        checked={props.checked}
        // Another choice can imply it.
        disabled={props.checked && route.get(props.setting) !== props.value}
        onChange={() => route.set({ [props.setting]: props.checked ? null : props.value })}
      />
      {props.label}
    </label>
  );
}

export function FilterBar() {
  const { whole, filter, run, variants } = useReport();
  const threads = whole.threads
    .filter(({ process }) => filter.process === null || process === filter.process)
    .sort((a, b) => a.id - b.id);
  const regions = new Set(
    whole.scopes.flatMap((scope) =>
      "region" in scope ? [whole.byId.get(scope.region)?.name ?? ""] : [],
    ),
  );
  const seen = useMemo(() => new Set(whole.pieces.times.state), [whole]);
  const seenStates = states.filter(
    (state, number) =>
      seen.has(number) ||
      (state === "await" && whole.awaits.length > 0) ||
      (state === "idle" && variants[showsIdle]),
  );
  const options = optionsOf(filter, run.onClock ? run.startMs : undefined);
  return (
    <section id="filter" aria-label="Filter">
      <div class="toolbar">
        <Choice
          label="Process"
          setting="process"
          needs={2}
          options={whole.processes.map((each) => [String(each.id), processTitle(each)])}
        />
        <Choice
          label="Thread"
          setting="thread"
          needs={2}
          options={threads.map(({ id }) => [String(id), threadTitle(whole, id)])}
        />
        <Choice
          label="Region"
          setting="region"
          needs={1}
          options={[...regions].sort().map((name) => [name, name])}
        />
        <Choice
          label="State"
          setting="state"
          needs={1}
          options={seenStates.map((state) => [state, stateTitles[state]])}
        />
        {variants[hidesLibraries] && (
          <Tick
            label="Hide libraries"
            setting="library"
            value="hide"
            checked={filter.hideLibraries}
          />
        )}
        {(whole.pieces.times.startup ?? filter.hideStartup) && (
          <Tick label="Hide start-up" setting="stage" value="steady" checked={filter.hideStartup} />
        )}
        {variants[showsIdle] && (
          <Tick label="Count idle time" setting="idle" value="show" checked={filter.showIdle} />
        )}
        <div class="control stretch">
          <Seconds setting="from" otherwise={run.fromNs} />
          <Strip />
          <Seconds setting="to" otherwise={run.fromNs + run.durationNs} />s
        </div>
      </div>
      {options.length + run.filter.length > 0 && (
        <p id="active">
          Filtered by <code>{[run.filter, ...options].join(" ").trim()}</code>
          {run.filter.length > 0 && (
            <span class="faint"> (the page holds only the part that the command chose)</span>
          )}{" "}
          {options.length > 0 && <ClearButton />}
        </p>
      )}
    </section>
  );
}

export function ClearButton() {
  const route = useRoute();
  return (
    <button class="clear" onClick={() => route.set(noFilter)}>
      Clear the filter
    </button>
  );
}

/** Says which of the active filters cannot narrow some figures, as the command does. */
export function Unfiltered({ figures, follows = [] }: { figures: string; follows?: Aspect[] }) {
  const ignored = aspectsOf(useReport().filter).filter(
    (aspect) => aspect !== "process" && !follows.includes(aspect),
  );
  if (ignored.length === 0) return null;
  return (
    <p class="unfiltered">
      {figures} are not recorded by {ignored.join(" or ")}, so the filter does not narrow them that
      way.
    </p>
  );
}

/** Shown in place of figures that only the command can work out under this filter. */
export function AskTheCommand({ figures, view }: { figures: string; view: string }) {
  const { filter, run } = useReport();
  const words = [
    "vmscope report",
    quoted(run.path),
    "--view",
    view,
    run.filter,
    ...optionsOf(filter, run.onClock ? run.startMs : undefined),
  ];
  return (
    <p class="faint unheld">
      The page does not hold {figures} for this filter. This gives them:{" "}
      <code>{words.filter(Boolean).join(" ")}</code>
    </p>
  );
}
