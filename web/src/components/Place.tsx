import { placeOf, useProfile, type Fn } from "../profile";
import { useRoute } from "../route";
import type { Blamed, Located } from "../tables";
import type { Column } from "./Table";

/** A function's name, as a link to its page, and its place in the source. */
export function Place({ fn: id, line }: Located) {
  const { data, functions } = useProfile();
  const route = useRoute();
  const fn = id === null ? undefined : functions.get(id);
  if (!fn) return <span class="faint">(unknown origin)</span>;
  return (
    <>
      {"run" in data ? (
        <a href={route.link("functions", { fn: id, line: line || null })}>{fn.name}</a>
      ) : (
        <span>{fn.name}</span>
      )}{" "}
      <span class="place" title={fn.file ?? ""}>
        {placeOf(fn, line)}
      </span>
    </>
  );
}

export function placeColumn(
  functions: Map<number, Fn>,
  title = "Where",
): Column<{ fn: number | null; line?: number | null; label?: string | null }> {
  return {
    key: "function",
    title,
    value: ({ fn }) => (fn === null ? null : (functions.get(fn)?.name ?? null)),
    render: ({ fn, line, label }) =>
      label === "(left out)" ? (
        <span class="faint">Smaller places</span>
      ) : (
        <Place fn={fn} line={line ?? null} />
      ),
  };
}

/** A line, and the library function in which its cost lies. `pooled` names rows with no place. */
export function blameColumns(functions: Map<number, Fn>, pooled = "Not known"): Column<Blamed>[] {
  const place = placeColumn(functions);
  return [
    {
      ...place,
      render: (row) =>
        row.fn === null ? <span class="faint">{pooled}</span> : place.render?.(row),
    },
    {
      key: "callee",
      title: "In",
      value: ({ callee_fn }) => functions.get(callee_fn ?? NaN)?.name ?? null,
    },
  ];
}
