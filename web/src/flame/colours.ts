import type { Fn } from "../profile";

export const neutral = "var(--unknown)";

export function byTier(fn: Fn): string {
  return `var(--${fn.part})`;
}

/** Warm and green hues for files, which leaves the blue of native code to it. */
export function byFile(fn: Fn): string {
  if (fn.kind !== "script" || !fn.file) return byTier(fn);
  let hash = 0;
  for (const character of fn.file) hash = Math.imul(hash ^ character.charCodeAt(0), 16777619);
  const hue = 14 + ((hash >>> 8) % 150);
  const calmer = hue > 55 ? "0.62" : "1";
  return `hsl(${hue} calc(var(--frame-saturation) * ${calmer}) var(--frame-lightness))`;
}

/** Red for more and blue for less, at full strength for what appeared or vanished. */
export function byChange(before: number, after: number): string {
  const strength = Math.abs(after - before) / Math.max(before, after, 1);
  const colour = after > before ? "var(--more)" : "var(--less)";
  return `color-mix(in oklab, ${colour} ${Math.round(100 * strength ** 0.8)}%, ${neutral})`;
}
