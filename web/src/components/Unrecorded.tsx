import { useReport } from "../profile";
import { Notes } from "./Notes";

/** Stands for missing data, and says how to get it. */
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
  return (
    <>
      <section class="card nothing">
        {missing.length > 0 ? (
          <>
            <h2>{subject} not recorded</h2>
            <p class="faint">To fill this in, run the program again with:</p>
            <code class="command">
              vmscope run --record {[...run.recorded, ...missing].join(",")} -- {run.command}
            </code>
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
