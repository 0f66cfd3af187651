import type { Part } from "./data";

/** In the order of the overview's bar. Each key is also a colour in the style sheet. */
export const partTitles: Record<Part, string> = {
  script: "Script code",
  interpreter: "Interpreter",
  specialised: "Specialised bytecode",
  compiled: "Compiled code",
  native: "Native code",
  collector: "Collector",
  compiler: "Compiler",
  runtime: "Other runtime work",
  waiting: "Off the CPU",
};

export const parts = Object.keys(partTitles) as Part[];
