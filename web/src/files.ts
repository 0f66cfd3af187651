import { groupBy } from "./numbers";

/** For each file, the shortest end of its path that no other file has. */
export function shortNames(files: Iterable<string>): Map<string, string> {
  const names = new Map<string, string>();
  let ambiguous = [...new Set(files)].map((file) => ({ file, parts: file.split("/") }));
  for (let length = 1; ambiguous.length > 0; length++) {
    const groups = groupBy(ambiguous, ({ parts }) => parts.slice(-length).join("/"));
    ambiguous = [];
    for (const [name, group] of groups) {
      if (group.length === 1) names.set(group[0].file, name || group[0].file);
      else for (const entry of group) ambiguous.push(entry);
    }
  }
  return names;
}
