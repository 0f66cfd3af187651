import { render } from "preact";
import { App } from "./App";
import { unpack } from "./data";
import { adoptUnits } from "./format";

async function start(root: HTMLElement) {
  try {
    const data = await unpack(document.getElementById("data")?.textContent ?? "");
    adoptUnits(data.units);
    root.replaceChildren();
    render(<App data={data} />, root);
    requestAnimationFrame(() => setTimeout(() => performance.mark("drawn")));
  } catch (error) {
    root.textContent = `This report is damaged, or needs a newer browser: ${String(error)}`;
  }
}

const root = document.getElementById("app");
if (root) void start(root);
