import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Place } from "../components/Place";
import { percent, plural } from "../format";
import { matches, useProfile, type Fn } from "../profile";
import { useRoute } from "../route";
import { neutral } from "./colours";
import { everything, follow, leftOut, pathOf, width, type Frame, type Graph } from "./frames";
import { layOut, neighbour, type Area, type Box } from "./layout";

interface Props {
  graph: Graph;
  /** Must keep its identity between renders, or every frame is drawn again. */
  colour: (fn: Fn, frame: Frame) => string;
  figures: (frame: Frame) => ComponentChildren;
  /** The setting that holds the zoom, where a page has two graphs. */
  setting?: string;
}

const rowHeight = 20;
const narrowestPixels = 2;
const labelPixels = 26;

function placed({ row, left, span }: Area) {
  return { top: `${row * rowHeight}px`, left: `${100 * left}%`, width: `${100 * span}%` };
}

function usePixelWidth() {
  const element = useRef<HTMLDivElement>(null);
  const [pixels, setPixels] = useState(innerWidth);
  useLayoutEffect(() => {
    setPixels(element.current?.getBoundingClientRect().width || 1);
    const observer = new ResizeObserver(([entry]) => setPixels(entry?.contentRect.width || 1));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, pixels] as const;
}

export function Flame({ graph, colour, figures, setting = "zoom" }: Props) {
  const { data, functions } = useProfile();
  const route = useRoute();
  const [element, pixels] = usePixelWidth();
  const [pointed, setPointed] = useState<Frame | null>(null);
  const search = route.get("search");
  // A link from a function's page finds that function alone, whatever else has its name.
  const sought = search ? undefined : functions.get(Number(route.get("find") || NaN));
  const isSearching = Boolean(search || sought);
  const zoomed = follow(graph.root, route.get(setting));
  const { boxes, crowds, cut, hiddenCallers } = useMemo(
    () => layOut(zoomed, narrowestPixels / pixels),
    [zoomed, pixels],
  );
  const current = boxes.find((box) => box.frame === pointed) ?? boxes.find((box) => !box.above);

  const found = useMemo(() => {
    const all = search ? [...functions.values()].filter((fn) => matches(fn, search)) : [];
    const ids = new Set((sought ? [sought] : all).map(({ id }) => id));
    return { ids, total: ids.size > 0 ? graph.totalUnder(ids) : 0 };
  }, [graph, search, sought]);

  const nameOf = ({ fn }: Frame) =>
    fn === everything ? "all" : fn === leftOut ? "(left out)" : functions.get(fn)?.name;

  const frames = useMemo(
    () =>
      boxes.map((box, index) => {
        const { frame, span, above } = box;
        const fn = functions.get(frame.fn);
        const matched = found.ids.has(frame.fn);
        return (
          <div
            class={`frame ${above ? "above" : ""} ${matched ? "matched" : isSearching ? "muted" : ""}`}
            data-index={index}
            data-name={nameOf(frame)}
            data-value={width(frame)}
            style={{
              ...placed(box),
              background: matched ? "var(--match)" : fn ? colour(fn, frame) : neutral,
            }}
          >
            {span * pixels >= labelPixels && nameOf(frame)}
          </div>
        );
      }),
    [boxes, found, colour],
  );

  const boxAt = ({ target }: Event) => boxes[Number((target as HTMLElement).dataset.index)];
  // The graph does not shrink under the pointer, and the frame stays where it was on the screen.
  const anchor = useRef<{ row: number; height: number } | null>(null);
  useLayoutEffect(() => {
    const { row, height } = anchor.current ?? { row: null, height: 0 };
    anchor.current = null;
    if (element.current) element.current.style.minHeight = `${height}px`;
    const now = boxes.find((box) => box.frame === zoomed);
    if (now && row !== null) scrollBy(0, (now.row - row) * rowHeight);
  }, [zoomed]);
  const zoomTo = (box?: Box) => {
    if (!box || box.frame === zoomed) return;
    const top = element.current?.getBoundingClientRect().top ?? 0;
    anchor.current = { row: box.row, height: scrollY > 0 ? innerHeight - top : 0 };
    route.set({ [setting]: pathOf(box.frame) });
  };
  const obey = (event: KeyboardEvent) => {
    const next = current && neighbour(boxes, current, event.key);
    if (next) {
      setPointed(next.frame);
      element.current?.children[boxes.indexOf(next)]?.scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter") zoomTo(current);
    else if (event.key === "Escape") zoomTo(boxes[0]);
    else if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
  };

  const isPartial = data.omissions.some(({ topic }) => topic === "paths");
  return (
    <>
      {isSearching && (
        <p class="matches" data-value={found.total}>
          {sought ? `Frames of ${sought.name}` : "Matching frames"} cover {isPartial && "at least "}
          <strong>{percent(found.total, width(graph.root))}</strong> of the whole.{" "}
          {sought && (
            <button class="clear" onClick={() => route.set({ find: null })}>
              Clear
            </button>
          )}
        </p>
      )}
      {current && (
        <div class="readout" aria-live="polite">
          <span>
            {current.frame.fn < 0 ? (
              nameOf(current.frame)
            ) : (
              <Place fn={current.frame.fn} line={null} />
            )}
          </span>
          <span>{figures(current.frame)}</span>
        </div>
      )}
      <div
        class="flame"
        ref={element}
        tabIndex={0}
        role="application"
        aria-label="Flame graph. Arrow keys move, Enter zooms in, and Escape zooms out."
        style={{
          height: `${(Math.max(boxes.at(-1)?.row ?? 0, crowds.at(-1)?.row ?? 0) + 1) * rowHeight}px`,
        }}
        onMouseMove={(event) => setPointed(boxAt(event)?.frame ?? null)}
        onMouseLeave={() => setPointed(null)}
        onClick={(event) => zoomTo(boxAt(event))}
        onKeyDown={obey}
      >
        {frames}
        {hiddenCallers > 0 && (
          <div class="gap" style={placed({ row: 1, left: 0, span: 1 })}>
            … {plural(hiddenCallers, "caller")} not shown …
          </div>
        )}
        {crowds.map((crowd) => (
          <div class="crowd" title="Frames too narrow to draw" style={placed(crowd)} />
        ))}
        {current && <div class="cursor" style={placed(current)} />}
      </div>
      <p class="faint">
        {cut && "The stacks go deeper: zoom in on the last row to see more. "}
        Click a frame to zoom in, or use the arrow keys, Enter and Escape.
      </p>
    </>
  );
}
