// Choosing a stretch of time by dragging.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { amount } from "../format";
import { useReport } from "../profile";
import { useRoute, type Settings } from "../route";
import type { Report } from "./narrow";

/** Widens a stretch to whole cells of the page's data, for which its figures are exact. */
export function stretchAround({ pieces, run }: Report, from: number, to: number): Settings {
  const cell = pieces.times.cellNs;
  const [start, end] = [Math.floor(from / cell) * cell, Math.ceil(to / cell) * cell];
  return {
    from: start > run.fromNs ? start / 1e9 : null,
    to: end < run.fromNs + run.durationNs ? end / 1e9 : null,
  };
}

export function useStretchChooser(): (from: number, to: number) => void {
  const report = useReport();
  const route = useRoute();
  return (from, to) => route.set(stretchAround(report, from, to));
}

interface Props {
  from: number;
  to: number;
  class: string;
  children: ComponentChildren;
}

export function across(part: number): string {
  return `${100 * part}%`;
}

const leastDragPixels = 3;

/** A box whose width stands for the time from `from` to `to`. */
export function Draggable({ from, to, class: name, children }: Props) {
  const choose = useStretchChooser();
  const [drag, setDrag] = useState<[number, number] | null>(null);
  const box = (event: PointerEvent) => (event.currentTarget as HTMLElement).getBoundingClientRect();
  const partAt = (event: PointerEvent) =>
    Math.max(0, Math.min(1, (event.clientX - box(event).left) / box(event).width));
  return (
    <div
      class={`draggable ${name}`}
      onPointerDown={(event) => {
        if (event.button !== 0) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        setDrag([partAt(event), partAt(event)]);
      }}
      onPointerMove={(event) => drag && setDrag([drag[0], partAt(event)])}
      onPointerCancel={() => setDrag(null)}
      onPointerUp={(event) => {
        if (!drag) return;
        const [low, high] = [Math.min(drag[0], partAt(event)), Math.max(drag[0], partAt(event))];
        setDrag(null);
        if ((high - low) * box(event).width < leastDragPixels) return;
        choose(from + low * (to - from), from + high * (to - from));
      }}
    >
      {children}
      {drag && (
        <i
          class="dragged"
          style={{ left: across(Math.min(...drag)), width: across(Math.abs(drag[1] - drag[0])) }}
        />
      )}
    </div>
  );
}

/** A moment of the run, with as many digits as tell it from one `step` later. */
export function moment(ns: number, step: number): string {
  if (ns === 0 || (ns < 1e9 && step >= 1e6) || ns < 1e6) return amount(ns, "ns");
  const decimals = Math.max(0, Math.min(6, Math.ceil(-Math.log10(step / 1e9))));
  return `${(ns / 1e9).toFixed(decimals)} s`;
}

export function Axis({ from, to }: { from: number; to: number }) {
  const length = Math.max(to - from, 1);
  const power = 10 ** Math.floor(Math.log10(length / 8));
  const step =
    [1, 2, 5, 10].map((factor) => factor * power).find((size) => size * 8 >= length) ?? length;
  const ticks = [];
  for (let ns = Math.ceil(from / step) * step; ns < to - length / 20; ns += step) ticks.push(ns);
  return (
    <Draggable from={from} to={to} class="axis">
      {ticks.map((ns) => (
        <span style={{ left: across((ns - from) / length) }}>{moment(ns, step)}</span>
      ))}
    </Draggable>
  );
}
