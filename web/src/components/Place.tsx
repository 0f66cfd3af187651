import { place } from "../format";
import { useProfile, type Fn } from "../profile";
import { link, useRoute } from "../route";
import type { Located } from "../tables";
import type { Column } from "./Table";

/** A function's name, as a link to its page, and its place in the source. */
export function Place({ fn: id, line }: Located) {
  const { data, functions } = useProfile();
  const metric = useRoute().get("metric");
  const fn = id === null ? undefined : functions.get(id);
  if (!fn) return <span class="faint">(unknown origin)</span>;
  const shownLine = line || fn.line;
  return (
    <>
      {"run" in data ? (
        <a href={link("functions", { fn: id, line: line || null, metric })}>{fn.name}</a>
      ) : (
        <span>{fn.name}</span>
      )}{" "}
      <span class="place" title={fn.file ?? ""}>
        {place(fn.file, shownLine)}
      </span>
    </>
  );
}

export function placeColumn(
  functions: Map<number, Fn>,
  title = "Where",
): Column<{ fn: number | null; line?: number | null }> {
  return {
    key: "function",
    title,
    value: ({ fn }) => (fn === null ? null : (functions.get(fn)?.name ?? null)),
    render: ({ fn, line }) => <Place fn={fn} line={line ?? null} />,
  };
}
