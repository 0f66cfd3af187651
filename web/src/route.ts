// The current view lives in the address, as #page?key=value, so that it can be passed on.
import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";

export type Settings = Record<string, string | number | null>;

export const filterKeys = [
  "process",
  "thread",
  "region",
  "from",
  "to",
  "state",
  "stage",
  "library",
  "idle",
];

/** These settings follow the user from page to page. All others belong to one page. */
const sharedKeys = ["metric", ...filterKeys];

export interface Route {
  /** The address that is drawn. The browser's is ahead of it for a moment after a change. */
  address: string;
  page: string;
  get(key: string): string;
  /** Changes settings of this page, as one step for Back. Keystrokes of `typing` share a step. */
  set(changes: Settings, how?: "typing"): void;
  /** The address of a page under the present metric and filter. */
  link(page: string, settings?: Settings): string;
  /** The same, with the page's own settings as the user left them. */
  resume(page: string): string;
}

function addressOf(page: string, settings: Settings): string {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(settings)) {
    if (value !== null && value !== "") query.set(key, String(value));
  }
  const text = query.toString();
  return text ? `#${page}?${text}` : `#${page}`;
}

/** Follows the address, whose page is one of `pages`. The result belongs in `RouteContext`. */
export function useAddress(pages: string[]): Route {
  const [hash, setHash] = useState(location.hash);
  const typedAddress = useRef("none");
  const left = useRef(new Map<string, Settings>());
  useLayoutEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);

  const [named = "", query] = hash.slice(1).split("?");
  const page = pages.includes(named) ? named : (pages[0] ?? "");
  const settings = Object.fromEntries(new URLSearchParams(query));
  const shared = Object.fromEntries(sharedKeys.map((key) => [key, settings[key] ?? null]));
  // One function's page is reached by a link, and its tab leads back to the list.
  if (!settings.fn) left.current.set(page, settings);
  return {
    address: hash,
    page,
    get: (key) => settings[key] ?? "",
    set(changes, how) {
      const next = addressOf(page, { ...settings, ...changes });
      if (next === hash) return;
      if (how === "typing" && typedAddress.current === hash) history.replaceState(null, "", next);
      else history.pushState(null, "", next);
      typedAddress.current = how === "typing" ? next : "none";
      setHash(next);
    },
    link: (to, own) => addressOf(to, { ...shared, ...own }),
    resume: (to) => addressOf(to, { ...left.current.get(to), ...shared }),
  };
}

export const RouteContext = createContext<Route | null>(null);

export function useRoute(): Route {
  const route = useContext(RouteContext);
  if (!route) throw new Error("The page has no route");
  return route;
}
