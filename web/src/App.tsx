import { useLayoutEffect } from "preact/hooks";
import { Distortion } from "./components/Notes";
import { FilteredOut, Unrecorded } from "./components/Unrecorded";
import type { Data } from "./data";
import { FilterBar } from "./filter/FilterBar";
import { pagesOf, type Page } from "./pages";
import { ProfileContext } from "./profile";
import { RouteContext, useAddress } from "./route";
import { useFiltered } from "./useFiltered";
import { ThemeContext, useThemeChoice } from "./theme";

const pageKeys = ["1", "2", "3", "4", "5", "6", "7", "8", "9", "0"];

function useShortcuts(addresses: string[], toggleTheme: () => void) {
  useLayoutEffect(() => {
    const obey = (event: KeyboardEvent) => {
      const target = event.target as HTMLElement;
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (target.matches("input:not([type=checkbox]), select")) {
        if (event.key === "Escape") target.blur();
        return;
      }
      const address = addresses[pageKeys.indexOf(event.key)];
      if (address) location.hash = address;
      else if (event.key === "t") toggleTheme();
      else if (event.key === "/")
        document.querySelector<HTMLElement>("input[type=search]")?.focus();
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", obey);
    return () => removeEventListener("keydown", obey);
  });
}

function Logo() {
  return (
    <svg width="20" height="20" viewBox="0 0 20 20" aria-hidden="true">
      <rect width="20" height="6" rx="2" fill="var(--accent)" />
      <rect y="7" width="13" height="6" rx="2" fill="var(--second)" />
      <rect y="14" width="7" height="6" rx="2" fill="var(--worse)" />
    </svg>
  );
}

export function App({ data: unfiltered }: { data: Data }) {
  const pages = pagesOf(unfiltered);
  const route = useAddress(pages.map(({ name }) => name));
  const [theme, toggleTheme] = useThemeChoice();
  const profile = useFiltered(unfiltered, route);
  const { data } = profile;
  const report = "run" in data ? data : null;
  const page = pages.find(({ name }) => name === route.page) ?? pages[0];
  const subject = "run" in data ? data.run.title : `${data.oldPath} → ${data.newPath}`;
  const isEmpty = ({ hasData }: Page) => Boolean(report && hasData && !hasData(report));
  const addressOf = ({ name }: Page) => route.resume(name);

  useShortcuts(pages.map(addressOf), toggleTheme);
  useLayoutEffect(() => {
    document.title = `${page.title} · ${subject} · vmscope`;
    scrollTo(0, 0);
  }, [page, route.get("fn")]);

  return (
    <ProfileContext.Provider value={profile}>
      <RouteContext.Provider value={route}>
        <ThemeContext.Provider value={theme}>
          <header>
            <div class="masthead">
              <h1>
                <Logo /> vmscope
              </h1>
              <code title={subject}>{subject}</code>
              <button class="button" id="theme" title="Key: t" onClick={toggleTheme}>
                {theme === "dark" ? "Light" : "Dark"}
              </button>
            </div>
            <nav>
              {pages.map((each, index) => (
                <a
                  href={addressOf(each)}
                  title={`Key: ${pageKeys[index] ?? ""}`}
                  class={isEmpty(each) ? "empty" : ""}
                  aria-current={each === page ? "page" : undefined}
                >
                  {each.title}
                </a>
              ))}
            </nav>
          </header>
          {report && <FilterBar />}
          <main key={page.name} data-page={page.name} data-address={route.address}>
            <Distortion />
            {!isEmpty(page) ? (
              <page.View />
            ) : report && page.hasData?.(report.whole) ? (
              <FilteredOut />
            ) : page.Empty ? (
              <page.Empty />
            ) : (
              <Unrecorded features={page.features ?? []} />
            )}
          </main>
        </ThemeContext.Provider>
      </RouteContext.Provider>
    </ProfileContext.Provider>
  );
}
