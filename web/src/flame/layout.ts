import { ancestry, width, type Frame } from "./frames";

/** `left` and `span` are parts of the graph's width. */
export interface Box {
  frame: Frame;
  row: number;
  left: number;
  span: number;
  /** It is above the frame that is zoomed to. */
  above: boolean;
}

const mostRows = 150;
const mostAncestors = 6;

/** The frames to draw around `zoomed`, row by row, and whether deeper rows were cut off. */
export function layOut(zoomed: Frame, narrowest: number): { boxes: Box[]; cut: boolean } {
  const path = ancestry(zoomed).filter(
    (_, depth, { length }) => depth === 0 || depth >= length - mostAncestors,
  );
  const boxes = path.map((frame, row): Box => ({
    frame,
    row,
    left: 0,
    span: 1,
    above: frame !== zoomed,
  }));
  let cut = false;
  // The loop also visits the boxes that it adds.
  for (const { frame, row, left, above } of boxes) {
    let next = left;
    for (const child of above ? [] : frame.children()) {
      const span = width(child) / width(zoomed);
      if (span >= narrowest && row >= mostRows) cut = true;
      else if (span >= narrowest) {
        boxes.push({ frame: child, row: row + 1, left: next, span, above: false });
      }
      next += span;
    }
  }
  return { boxes, cut };
}

/** Where an arrow key leads from `from`, if anywhere. */
export function neighbour(boxes: Box[], from: Box, key: string): Box | undefined {
  const row = boxes.filter((box) => box.row === from.row);
  if (key === "ArrowLeft") return row[row.indexOf(from) - 1];
  if (key === "ArrowRight") return row[row.indexOf(from) + 1];
  if (key === "ArrowDown") {
    return boxes.find(
      (box) => box.row === from.row + 1 && (from.above || box.frame.parent === from.frame),
    );
  }
  if (key !== "ArrowUp" || from.row === 0) return undefined;
  return boxes.find((box) => box.frame === from.frame.parent) ?? boxes[0];
}
