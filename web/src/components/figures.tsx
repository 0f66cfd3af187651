import type { ComponentChildren } from "preact";
import { amount, percent, type Amount, type Unit } from "../format";
import { sum } from "../numbers";

interface CardProps {
  title: ComponentChildren;
  hint?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, hint, children }: CardProps) {
  return (
    <section class="card">
      <h2>{title}</h2>
      {hint && <p class="faint">{hint}</p>}
      {children}
    </section>
  );
}

export type Stat = [
  title: string,
  value: Amount | undefined,
  unit: Unit,
  estimated?: boolean,
  remark?: string,
];

/** Headline figures. Those that were not measured are left out. */
export function Stats({ stats }: { stats: Stat[] }) {
  return (
    <dl class="stats">
      {stats.map(([title, value = null, unit, estimated, remark]) =>
        value === null ? null : (
          <div class="card">
            <dt>{title}</dt>
            <dd data-stat={title} data-value={value}>
              {estimated && value ? "~" : ""}
              {amount(value, unit)} {remark && <small class="faint">{remark}</small>}
            </dd>
          </div>
        ),
      )}
    </dl>
  );
}

export interface Slice {
  title: string;
  /** The name of a colour in the style sheet. */
  colour: string;
  value: number;
}

export function Swatch({ colour }: { colour: string }) {
  return <i class="swatch" style={{ background: `var(--${colour})` }} />;
}

export function Bar({ slices }: { slices: Slice[] }) {
  const whole = sum(slices, ({ value }) => value);
  return (
    <div class="split">
      {slices.map(({ title, colour, value }) =>
        value > 0 ? (
          <span
            title={`${title}: ${percent(value, whole)}`}
            style={{ flex: `${(100 * value) / whole} 0 0`, background: `var(--${colour})` }}
          />
        ) : null,
      )}
    </div>
  );
}

/** A whole as a bar of its parts, with their figures. */
export function Split({
  slices,
  unit,
  estimated,
}: {
  slices: Slice[];
  unit: Unit;
  estimated?: boolean;
}) {
  const whole = sum(slices, ({ value }) => value);
  return (
    <>
      <Bar slices={slices} />
      <ul class="legend">
        {slices.map(({ title, colour, value }) =>
          value > 0 ? (
            <li data-slice={title} data-value={value}>
              <Swatch colour={colour} />
              {title} <strong>{percent(value, whole)}</strong>{" "}
              <span class="faint">
                {estimated && "~"}
                {amount(value, unit)}
              </span>
            </li>
          ) : null,
        )}
      </ul>
    </>
  );
}
