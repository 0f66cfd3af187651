import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { amount, type Amount, type Unit } from "../format";
import { useTheme } from "../theme";

export interface Series {
  label: string;
  /** The name of a colour in the style sheet. */
  colour: string;
  values: Amount[];
  /** A line, unless given. A step ends at its time. */
  shape?: "bars" | "steps";
}

interface Props {
  /** In ascending order. */
  times: number[];
  series: Series[];
  unit: Unit | "percent";
  /** Where the time axis ends. */
  end: number;
}

const height = 200;
const shapes = {
  bars: uPlot.paths.bars?.({ size: [0.6, 8, 1] }),
  steps: uPlot.paths.stepped?.({ align: -1 }),
};

function options({ series, unit, end }: Props, element: HTMLElement): uPlot.Options {
  const style = getComputedStyle(element);
  const colour = (name: string) => style.getPropertyValue(`--${name}`);
  const text = (value: number) =>
    unit === "percent" ? `${Math.round(value)}%` : amount(value, unit);
  const time = (value: number) => amount(value, "ns");
  const legend = (format: typeof text) => (_: uPlot, value: Amount) =>
    value === null ? "–" : format(value);
  const axis = (format: typeof text): uPlot.Axis => ({
    stroke: colour("faint"),
    font: `12px ${style.fontFamily}`,
    grid: { stroke: colour("line"), width: 1 },
    ticks: { show: false },
    values: (_, ticks) => ticks.map(format),
  });
  return {
    width: element.clientWidth,
    height,
    scales: {
      x: {
        time: false,
        // Dragging zooms in. The whole run shows otherwise, also where it has no points.
        range: (plot, from, to) =>
          from <= (plot.data[0][0] ?? 0) && to >= (plot.data[0][plot.data[0].length - 1] ?? 0)
            ? [0, end]
            : [from, to],
      },
      y: { range: (_, __, most) => [0, most * 1.1 || 1] },
    },
    axes: [
      { ...axis(time), space: 70, size: 30 },
      { ...axis(text), size: 68 },
    ],
    series: [
      { label: "At", value: legend(time) },
      ...series.map(({ label, colour: name, shape }) => ({
        label,
        stroke: colour(name),
        fill: colour(name) + (shape === "bars" ? "" : "22"),
        width: shape === "bars" ? 1 : 2,
        spanGaps: true,
        value: legend(text),
        ...(shape && { paths: shapes[shape], points: { show: false } }),
      })),
    ],
  };
}

/** Values over the time of the run. */
export function Chart(props: Props) {
  const series = props.series.filter(({ values }) => values.some((value) => value !== null));
  if (series.length === 0) return <p class="faint">This runtime does not report it.</p>;
  return <Plot {...props} series={series} />;
}

function Plot(props: Props) {
  const holder = useRef<HTMLDivElement>(null);
  const theme = useTheme();
  useEffect(() => {
    const element = holder.current;
    if (!element) return;
    const data: uPlot.AlignedData = [props.times, ...props.series.map(({ values }) => values)];
    const plot = new uPlot(options(props, element), data, element);
    const observer = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      plot.destroy();
    };
  }, [props, theme]);
  return <div class="chart" ref={holder} />;
}
