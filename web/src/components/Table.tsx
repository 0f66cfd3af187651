import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { amount, change, count, percent, type Amount, type Unit } from "../format";
import { largest } from "../numbers";
import { useRoute } from "../route";

export interface Column<Row> {
  key: string;
  title: string;
  value: (row: Row) => string | Amount;
  /** Makes the column a figure: aligned right, and sorted with the largest first. */
  unit?: Unit;
  /** Adds a bar, and the share of this total. */
  shareOf?: Amount;
  signed?: boolean;
  estimated?: boolean | ((row: Row) => boolean);
  /** Hidden on a narrow screen. */
  minor?: boolean;
  render?: (row: Row) => ComponentChildren;
  /** Stands in the heading instead of the title. */
  heading?: ComponentChildren;
}

interface Props<Row> {
  /** Names the table, and its sort order in the address. */
  id: string;
  rows: readonly Row[];
  columns: Column<NoInfer<Row>>[];
  /** The key of the column to sort by at first, after a minus sign for the reverse order. */
  sort?: string;
  pageSize?: number;
  empty?: string;
}

/** A column that shows the row's field of the same name. */
export function field<Key extends string>(
  key: Key,
  title: string,
  options: Partial<Column<Record<Key, string | Amount>>> = {},
): Column<Record<Key, string | Amount>> {
  return { key, title, value: (row) => row[key], ...options };
}

function sorted<Row>(rows: readonly Row[], column: Column<Row>, reversed: boolean): Row[] {
  const direction = reversed ? -1 : 1;
  return [...rows].sort((left, right) => {
    const [a, b] = [column.value(left), column.value(right)];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    if (typeof a === "string" || typeof b === "string") {
      return direction * String(a).localeCompare(String(b));
    }
    return direction * (column.unit ? b - a : a - b);
  });
}

function Cell<Row>({ row, column, most }: { row: Row; column: Column<Row>; most: number }) {
  const value = column.value(row);
  const { unit, shareOf, estimated } = column;
  const common = { "data-column": column.key, "data-value": value ?? "NULL" };
  if (!unit || typeof value === "string") {
    return (
      <td {...common} class={classOf(column)}>
        {column.render?.(row) ?? value}
      </td>
    );
  }
  const trend = column.signed && value ? (value > 0 ? "worse" : "better") : "";
  return (
    <td {...common} class={`${classOf(column)} ${value ? trend : "faint"}`}>
      {value && (typeof estimated === "function" ? estimated(row) : estimated) ? "~" : ""}
      {column.render?.(row) ?? (column.signed ? change : amount)(value, unit)}
      {shareOf && value !== null ? (
        <span class="share" style={{ "--filled": `${most ? (100 * value) / most : 0}%` }}>
          {percent(value, shareOf)}
        </span>
      ) : null}
    </td>
  );
}

function classOf<Row>(column: Column<Row>): string {
  return `${column.unit ? "figure" : "words"} ${column.minor ? "minor" : ""}`;
}

/** A column with nothing but unavailable values is left out. */
export function Table<Row>(props: Props<Row>) {
  const { id, rows, sort = "", pageSize = 15, empty } = props;
  const columns = props.columns.filter(({ value }) => rows.some((row) => value(row) !== null));
  const route = useRoute();
  const [shown, setShown] = useState(pageSize);
  if (rows.length === 0) return <p class="faint">{empty ?? "None."}</p>;

  const order = route.get(`${id}-sort`) || sort;
  const reversed = order.startsWith("-");
  const active = columns.find((column) => column.key === order.replace(/^-/, ""));
  const visible = (active ? sorted(rows, active, reversed) : rows).slice(0, shown);
  const scales = columns.map((column) =>
    column.shareOf ? largest(rows, (row) => Number(column.value(row))) : 0,
  );
  const direction = Boolean(active?.unit) === reversed ? "ascending" : "descending";
  const sortBy = ({ key }: Column<Row>) =>
    route.set({ [`${id}-sort`]: key === order ? `-${key}` : key });

  return (
    <div class="table">
      <table id={id}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th class={classOf(column)} aria-sort={column === active ? direction : undefined}>
                {column.heading ?? <button onClick={() => sortBy(column)}>{column.title}</button>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {visible.map((row) => (
            <tr>
              {columns.map((column, index) => (
                <Cell row={row} column={column} most={scales[index] ?? 0} />
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <button class="more" onClick={() => setShown(shown * 4)}>
          Show more ({count(shown)} of {count(rows.length)})
        </button>
      )}
    </div>
  );
}
