import type { Fn } from "../profile";

export const neutral = "var(--unknown)";

export function byTier(fn: Fn): string {
  return `var(--${fn.part})`;
}

/**
 * A colour by tier, for a runtime that reports tiers. A function that was never seen running has
 * the colour of plain script code.
 */
export function byKnownTier(fn: Fn): string {
  return fn.part === "script" ? neutral : byTier(fn);
}

function hashOf(text: string): number {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  return hash >>> 8;
}

/** A hue for each file, clear of the blue of native code, and a shade of it for each function. */
export function byFile(fn: Fn): string {
  if (fn.kind !== "script" || !fn.file) return byTier(fn);
  const hue = 16 + Math.round(155 * ((hashOf(fn.file) % 101) / 100) ** 1.7);
  const saturation = `calc(var(--frame-saturation) * ${hue > 55 ? 0.62 : 1})`;
  return `hsl(${hue} ${saturation} calc(var(--frame-lightness) - ${hashOf(fn.name) % 9}% + 3%))`;
}

/** Red for more and blue for less, at full strength for what appeared or vanished. */
export function byChange(before: number, after: number): string {
  const strength = Math.abs(after - before) / Math.max(before, after, 1);
  const colour = after > before ? "var(--more)" : "var(--less)";
  return `color-mix(in oklab, ${colour} ${Math.round(100 * strength ** 0.8)}%, ${neutral})`;
}
