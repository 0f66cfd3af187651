// The current view lives in the address, as #page?key=value, so that it can be passed on.
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

export type Settings = Record<string, string | number | null>;

export interface Route {
  page: string;
  get(key: string): string;
  /** Changes settings of this page. Back undoes a `step`, and skips other changes. */
  set(changes: Settings, how?: "step"): void;
}

export function link(page: string, settings: Settings = {}): string {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(settings)) {
    if (value !== null && value !== "") query.set(key, String(value));
  }
  const text = query.toString();
  return text ? `#${page}?${text}` : `#${page}`;
}

/** Follows the address. The result belongs in `RouteContext`. */
export function useAddress(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);

  const [page = "", query] = hash.slice(1).split("?");
  const settings = new URLSearchParams(query);
  return {
    page,
    get: (key) => settings.get(key) ?? "",
    set(changes, how) {
      const next = link(page, { ...Object.fromEntries(settings), ...changes });
      if (how === "step") history.pushState(null, "", next);
      else history.replaceState(null, "", next);
      setHash(next);
    },
  };
}

export const RouteContext = createContext<Route | null>(null);

export function useRoute(): Route {
  const route = useContext(RouteContext);
  if (!route) throw new Error("The page has no route");
  return route;
}
