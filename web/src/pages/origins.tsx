// Objects are added up by the line that allocated them, and then split by type.
import { placeColumn } from "../components/Place";
import type { Column } from "../components/Table";
import { amount } from "../format";
import type { Fn } from "../profile";
import { addUp, type Entry } from "../tables";

type Origin = Entry & { parts: Entry[] };

const mostTypesShown = 4;

export function byLine(rows: Entry[]): Origin[] {
  return addUp(rows, ({ fn, line, label }) => [fn, line, label === "(left out)"]);
}

function typesOf({ parts }: Origin): Entry[] {
  return addUp(parts, ({ label }) => [label]).sort(
    (a, b) => Math.abs(b.amount) - Math.abs(a.amount),
  );
}

function Types({ origin }: { origin: Origin }) {
  const types = typesOf(origin);
  const shown = types.map(({ label, amount: bytes }) => (
    <span data-type={label} data-bytes={bytes}>
      {label} {types.length > 1 && <span class="place">{amount(bytes, "bytes")}</span>}
    </span>
  ));
  return (
    <span class="seen">
      {shown.slice(0, mostTypesShown)}
      {shown.length > mostTypesShown && (
        <details>
          <summary class="faint">{shown.length - mostTypesShown} more</summary>
          <span class="seen">{shown.slice(mostTypesShown)}</span>
        </details>
      )}
    </span>
  );
}

export function originColumns(functions: Map<number, Fn>, title: string): Column<Origin>[] {
  return [
    placeColumn(functions, title),
    {
      key: "types",
      title: "Types",
      value: ({ parts }) =>
        parts.reduce((top, part) => (part.amount > top.amount ? part : top)).label,
      render: (origin) => <Types origin={origin} />,
    },
  ];
}
