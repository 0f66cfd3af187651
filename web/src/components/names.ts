import type { Scope } from "../data";
import type { Rows, Tables } from "../tables";

/** The process and thread that a row's scope is in. */
export function ownerOf(scopes: Scope[], { scope }: { scope: number | null }) {
  let reached = scopes[scope ?? -1];
  while (reached && "outer" in reached) reached = scopes[reached.outer];
  return { process: reached?.process ?? null, thread: reached?.thread ?? null };
}

export function processTitle({ pid, command }: Rows["processes"]): string {
  return `pid ${pid}: ${command}`;
}

type Listing = Pick<Tables, "threads" | "processes">;
const titles = new WeakMap<Listing, Map<number, string>>();

/** With the id that --thread takes, for names repeat and may be missing. */
export function threadTitle(listing: Listing, id: number | null): string {
  let known = titles.get(listing);
  if (!known) {
    const pids = new Map(listing.processes.map(({ id, pid }) => [id, pid]));
    const titleOf = ({ id, name, process }: Rows["threads"]) =>
      `${name || "thread"} #${id}${pids.size > 1 ? ` (pid ${pids.get(process) ?? "?"})` : ""}`;
    titles.set(listing, (known = new Map(listing.threads.map((each) => [each.id, titleOf(each)]))));
  }
  return id === null ? "(not known)" : (known.get(id) ?? `thread #${id}`);
}
