import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { amount, type Amount, type Unit } from "../format";
import { moment, useStretchChooser } from "../filter/Stretch";
import { useReport } from "../profile";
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
}

interface PlotProps extends Props {
  from: number;
  to: number;
  choose: (from: number, to: number) => void;
}

const height = 200;
const shapes = {
  bars: uPlot.paths.bars?.({ size: [0.6, 8, 1] }),
  steps: uPlot.paths.stepped?.({ align: -1 }),
};

function options(
  { series, unit, from, to, choose }: PlotProps,
  element: HTMLElement,
): uPlot.Options {
  const style = getComputedStyle(element);
  const colour = (name: string) => style.getPropertyValue(`--${name}`);
  const text = (value: number) =>
    unit === "percent" ? `${Math.round(value)}%` : amount(value, unit);
  const time = (value: number) => moment(value, (to - from) / 20);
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
    cursor: { drag: { setScale: false } },
    hooks: {
      setSelect: [
        (plot) => {
          const { left, width } = plot.select;
          if (width > 2) choose(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
        },
      ],
    },
    scales: {
      x: { time: false, range: [from, Math.max(to, from + 1)] },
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

/** Values over the filter's stretch. Dragging chooses a smaller one. */
export function Chart(props: Props) {
  const { from, to } = useReport();
  const choose = useStretchChooser();
  const series = props.series.filter(({ values }) => values.some((value) => value !== null));
  if (series.length === 0) return <p class="faint">This runtime does not report it.</p>;
  return <Plot {...props} series={series} from={from} to={to} choose={choose} />;
}

function Plot(props: PlotProps) {
  const holder = useRef<HTMLDivElement>(null);
  const theme = useTheme();
  useLayoutEffect(() => {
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
