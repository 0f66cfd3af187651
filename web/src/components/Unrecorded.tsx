import { ClearButton } from "../filter/FilterBar";
import { useReport } from "../profile";
import { UnseenEvents } from "./JitKinds";
import { Notes } from "./Notes";

export function FilteredOut({ subject = "Data" }: { subject?: string }) {
  return (
    <section class="card nothing">
      <h2>{subject} filtered out</h2>
      <p class="faint">The profile has some, and the filter leaves none.</p>
      <ClearButton />
    </section>
  );
}

/** Stands for data that the profile lacks, and says how to get it. */
export function Unrecorded({
  features,
  subject = "Data",
}: {
  features: string[];
  subject?: string;
}) {
  const { run } = useReport();
  const wanted = features.filter((feature) => run.supported.includes(feature));
  const missing = wanted.filter((feature) => !run.recorded.includes(feature));
  const option = <code>--record {(wanted.length ? wanted : features).join(",")}</code>;
  // Other features may keep a JIT from running, and it would then have nothing to report.
  const kept = missing.includes("jit") ? ["samples"] : run.recorded;
  return (
    <>
      <section class="card nothing">
        {missing.length > 0 ? (
          <>
            <h2>{subject} not recorded</h2>
            <p class="faint">
              To fill this in, run the program again{run.directory && `, in ${run.directory}`}:
            </p>
            <code class="command">
              vmscope run --record {[...kept, ...missing].join(",")} -- {run.command}
            </code>
          </>
        ) : wanted.includes("jit") && run.unseenJit.length > 0 ? (
          <>
            <h2>No events among those available</h2>
            <UnseenEvents />
          </>
        ) : wanted.length > 0 && run.filter.length > 0 ? (
          <>
            <h2>{subject} filtered out, or there was none</h2>
            <p class="faint">
              {option} was on, and saw nothing in the part chosen by <code>{run.filter}</code>.
            </p>
          </>
        ) : wanted.length > 0 ? (
          <>
            <h2>Nothing happened</h2>
            <p class="faint">{option} was on, and saw no such event.</p>
          </>
        ) : (
          <>
            <h2>{subject} not available</h2>
            <p class="faint">This needs {option}, which this runtime cannot give.</p>
          </>
        )}
      </section>
      <Notes topics={features} />
    </>
  );
}
