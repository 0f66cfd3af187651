/** Whether the search is in one of the texts that are shown. `x.py:1` does not find `x.py:10`. */
export function found(search: string, ...shown: string[]): boolean {
  const wanted = search.trim().toLowerCase();
  const endsInLine = /:\d+$/.test(wanted);
  return [...shown, shown.join(" ")].some((text) =>
    endsInLine
      ? `${text} `.toLowerCase().includes(`${wanted} `)
      : text.toLowerCase().includes(wanted),
  );
}
