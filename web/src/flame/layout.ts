import { ancestry, width, type Frame } from "./frames";

/** `left` and `span` are parts of the graph's width. */
export interface Area {
  row: number;
  left: number;
  span: number;
}

export interface Box extends Area {
  frame: Frame;
  /** It is above the frame that is zoomed to. */
  above: boolean;
}

const mostRows = 150;
const mostAncestors = 100;

export interface Layout {
  /** Row by row. */
  boxes: Box[];
  /**
   * Runs of frames that are too narrow to draw. They are marked, or they would look like their
   * caller's own cost.
   */
  crowds: Area[];
  /** Whether deeper rows were cut off. */
  cut: boolean;
  /** How many callers are not drawn. They would be in row 1, which is left for a mark. */
  hiddenCallers: number;
}

export function layOut(zoomed: Frame, narrowest: number): Layout {
  const whole = ancestry(zoomed);
  const hiddenCallers = Math.max(0, whole.length - 1 - mostAncestors);
  const path = whole.filter((_, depth) => depth === 0 || depth > hiddenCallers);
  const boxes = path.map((frame, index): Box => ({
    frame,
    row: index + Number(index > 0 && hiddenCallers > 0),
    left: 0,
    span: 1,
    above: frame !== zoomed,
  }));
  const layout: Layout = { boxes, crowds: [], cut: false, hiddenCallers };
  const lastRow = boxes.length + mostRows;
  // The loop also visits the boxes that it adds.
  for (const { frame, row, left, above } of boxes) {
    if (above) continue;
    if (row >= lastRow) {
      layout.cut ||= frame.children().length > 0;
      continue;
    }
    const crowd = { row: row + 1, left, span: 0 };
    for (const child of frame.children()) {
      const span = width(child) / width(zoomed);
      if (span < narrowest) crowd.span += span;
      else {
        boxes.push({ frame: child, row: crowd.row, left: crowd.left, span, above: false });
        crowd.left += span;
      }
    }
    if (crowd.span >= narrowest) layout.crowds.push(crowd);
  }
  return layout;
}

/** Where an arrow key leads from `from`, if anywhere. */
export function neighbour(boxes: Box[], from: Box, key: string): Box | undefined {
  const row = boxes.filter((box) => box.row === from.row);
  if (key === "ArrowLeft") return row[row.indexOf(from) - 1];
  if (key === "ArrowRight") return row[row.indexOf(from) + 1];
  if (key === "ArrowDown") {
    return boxes.find(
      (box) => box.row > from.row && (from.above || box.frame.parent === from.frame),
    );
  }
  if (key !== "ArrowUp" || from.row === 0) return undefined;
  return boxes.find((box) => box.frame === from.frame.parent) ?? boxes[0];
}
