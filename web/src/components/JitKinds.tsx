import { useReport } from "../profile";

export const kindTitles: Record<string, string> = {
  compiled: "Compilations",
  abort: "Aborts",
  blacklisted: "Blacklisted",
  one: "Deoptimisations",
  all: "Invalidations",
  osr: "On-stack replacements",
  trap: "Traps",
  generic: "Generic instructions",
  specialised: "Specialised instructions",
};

export function UnseenEvents() {
  const { unseenJit } = useReport().run;
  if (unseenJit.length === 0) return null;
  const titles = unseenJit.map((kind) => kindTitles[kind]?.toLowerCase());
  return <p class="faint">Not available from this runtime: {titles.join(", ")}.</p>;
}
