import type { Metric } from "../data";
import { ClearButton } from "../filter/FilterBar";
import { metricNamed, useReport } from "../profile";
import { useRoute } from "../route";

/** Says why a metric shows nothing, or is not the one that was asked for. */
export function MetricAbsence({ metric }: { metric: Metric }) {
  const { whole } = useReport();
  const route = useRoute();
  const asked = metricNamed(
    whole,
    (route.page !== "overview" && route.get("metric")) || metric.name,
  );
  if (asked && (asked.name !== metric.name || (asked.sum > 0 && metric.sum === 0))) {
    return (
      <p class="warning" id="absence">
        The profile's {asked.title} {asked.title.endsWith("s") ? "are" : "is"} filtered out.{" "}
        <ClearButton />
      </p>
    );
  }
  return metric.sum === 0 ? <p class="faint">The profile has no {metric.title}.</p> : null;
}
