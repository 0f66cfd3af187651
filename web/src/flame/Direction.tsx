import { Switch } from "../components/controls";
import { useRoute } from "../route";

export function useInverted(): boolean {
  return useRoute().get("view") === "inverted";
}

export function Direction() {
  return (
    <Switch
      label="Direction"
      setting="view"
      value={useInverted() ? "inverted" : ""}
      options={[
        ["", "Top down"],
        ["inverted", "Inverted"],
      ]}
      resets={{ zoom: null, "await-zoom": null }}
    />
  );
}
