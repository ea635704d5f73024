// A flame graph of regions and their kernels, or of the stacks under which the GPU was idle,
// with the root at the top.
"use strict";

const FRAME_PIXELS = 22;
// Narrower frames are drawn as one, which bounds the frames in a row.
const NARROWEST = 0.002;

const FLAME_MEASURES = [
  { title: "GPU time", key: "gpu_ns", kernels: true, whole: profile.totals.gpu_ns },
  { title: "Wall time", key: "wall_ns", whole: wallNs },
  { title: "GPU idle", key: "idle_ns", whole: sum(measuredDevices, (device) => device.idle_ns) },
  { title: "Launch time", key: "launch_ns", kernels: true, whole: profile.totals.launch_ns },
  { title: "Waiting", key: "sync_ns", whole: profile.totals.sync_ns },
];

const IDLE_STACKS = { title: "GPU idle, by line", stacks: profile.idle_stacks ?? [] };

function lineLabel({ file, line, function: name }) {
  if (!file) return name ?? "?";
  return line > 0 ? `${name} (${file}:${line})` : `${name} (${file})`;
}

// The stacks are those of the busiest device. What they leave of its idle time stays blank.
function stackFrames(stacks) {
  const busiest = measuredDevices.reduce((best, device) => (device.busy_ns > best.busy_ns ? device : best),
    { busy_ns: -1, idle_ns: 0 });
  const value = Math.max(busiest.idle_ns, sum(stacks, (stack) => stack.idle_ns));
  const root = { label: "all", name: "all", colour: COLOURS.rest, value, children: [] };
  for (const stack of stacks) {
    let parent = root;
    for (const [depth, line] of (stack.frames ?? []).entries()) {
      const label = lineLabel(line);
      let frame = parent.children.find((child) => child.label === label);
      if (!frame) {
        frame = { label, name: label, colour: COLOURS.regions[depth % 2], value: 0, children: [], parent };
        parent.children.push(frame);
      }
      frame.value += stack.idle_ns;
      parent.children.sort((a, b) => b.value - a.value);
      parent = frame;
    }
  }
  return root;
}

function kernelFrame(index, value, calls) {
  const kernel = profile.kernels[index];
  return {
    label: kernel ? words.labels[index] : "(other kernels)",
    name: kernel?.name ?? "(other kernels)",
    colour: kernel?.collective ? COLOURS.collective : COLOURS.kernel,
    value: value ?? 0,
    calls,
    children: [],
  };
}

// The profile lists no kernels for the root: they are what the regions leave over. That can't
// be told if some of the regions' time has no kernel's name.
function kernelsOutsideRegions(key) {
  const shares = profile.regions.flatMap((region) => region.kernels).filter((share) => share.kernel != null);
  if (sum(shares, (share) => share[key]) < sum(regionTree.children, (region) => region[key])) return [];
  const left = profile.kernels.map((kernel) => ({ value: kernel[key] ?? 0, calls: kernel.calls }));
  for (const share of shares) {
    left[share.kernel].value -= share[key] ?? 0;
    left[share.kernel].calls -= share.calls;
  }
  return left.map(({ value, calls }, index) => kernelFrame(index, calls > 0 ? value : 0, calls));
}

function regionFrame(region, measure) {
  const isRoot = region === regionTree;
  const kernels = !measure.kernels ? []
    : isRoot ? kernelsOutsideRegions(measure.key)
    : region.kernels.map((share) => kernelFrame(share.kernel, share[measure.key], share.calls));
  const children = [...region.children.map((child) => regionFrame(child, measure)), ...kernels]
    .filter((frame) => frame.value > 0)
    .sort((a, b) => b.value - a.value);
  const frame = {
    label: isRoot ? "all" : region.path.at(-1),
    name: isRoot ? "all" : pathText(region.path),
    colour: isRoot ? COLOURS.rest : COLOURS.regions[region.path.length % 2],
    value: (isRoot ? measure.whole : region[measure.key]) ?? 0,
    calls: region.calls,
    children,
  };
  for (const child of children) child.parent = frame;
  return frame;
}

// Stands for the children from that index on. Zooming into it spreads them out.
function narrowFrames(parent, from) {
  const children = parent.children.slice(from);
  const label = `${count(children.length)} smaller`;
  const value = sum(children, (child) => child.value);
  return { label, name: label, colour: COLOURS.rest, value, children, parent, isGroup: true };
}

function addFlameGraph() {
  const measures = FLAME_MEASURES.filter((measure) =>
    measure.whole > 0 && (measure.kernels || profile.regions.some((region) => region[measure.key] > 0)));
  if (IDLE_STACKS.stacks.length > 0) measures.push(IDLE_STACKS);
  if (measures.length === 0) return;

  const frames = element("div", { id: "frames" });
  const chosen = element("p", { id: "chosen", className: "faint" });
  const found = element("span", { className: "faint status" });
  const buttons = measures.map((measure) =>
    element("button", { className: "plain", onclick: () => choose(measure) }, measure.title));
  let root;
  let focus;
  let legend;
  let query = "";

  const matches = (frame) => query !== "" && frame !== root &&
    (frame.children.length > 0 ? frame.label : `${frame.label} ${frame.name}`).toLowerCase().includes(query);
  const matchingValue = (frame) =>
    (!frame.isGroup && matches(frame) ? frame.value : sum(frame.children, matchingValue));

  function figures(frame) {
    return [
      `${time(frame.value)}, ${percent(frame.value / root.value)} of all`,
      stepCount > 0 && `${time(frame.value / stepCount)} a step`,
      frame.calls > 0 && plural(frame.calls, "call"),
    ].filter(Boolean).join(" · ");
  }

  function place(frame, depth, left, width, className = "") {
    const isFound = frame.isGroup ? query !== "" && matchingValue(frame) > 0 : matches(frame);
    frames.append(withTooltip(
      element("button", {
        className: `frame ${className} ${isFound ? "found" : ""}`,
        ariaLabel: visible(frame.label),
        onclick: () => zoom(frame),
        style: {
          left: `${100 * left}%`, width: `${100 * width}%`, top: `${depth * FRAME_PIXELS}px`,
          background: frame.colour,
        },
      }, width > 0.025 && `${frame.label}  ${time(frame.value)}`),
      () => [clip(frame.name, 600), figures(frame)]));
  }

  // Returns the depth below the deepest frame. Children on other threads can outlast their parent.
  function placeBelow(frame, depth, left, width) {
    const scale = width / Math.max(frame.value, sum(frame.children, (child) => child.value));
    // Equal tiny frames could never be reached if the focus joined them all again.
    const alwaysShown = frame === focus && frame.children[0]?.value * scale < NARROWEST ? 1 / NARROWEST : 0;
    let deepest = depth;
    for (const [index, child] of frame.children.entries()) {
      const isNarrow = child.value * scale < NARROWEST && index >= alwaysShown;
      const drawn = isNarrow && index + 1 < frame.children.length ? narrowFrames(frame, index) : child;
      if (isNarrow && drawn.value * scale < NARROWEST / 4) break;
      place(drawn, depth, left, drawn.value * scale);
      deepest = Math.max(deepest, isNarrow ? depth + 1 : placeBelow(child, depth + 1, left, child.value * scale));
      if (isNarrow) break;
      left += child.value * scale;
    }
    return deepest;
  }

  function draw() {
    const above = [];
    for (let frame = focus.parent; frame; frame = frame.parent) above.unshift(frame);
    frames.replaceChildren();
    above.forEach((frame, depth) => place(frame, depth, 0, 1, "above"));
    place(focus, above.length, 0, 1, "focus");
    frames.style.height = `${placeBelow(focus, above.length + 1, 0, 1) * FRAME_PIXELS}px`;
    chosen.textContent = focus === root
      ? `Click a frame to zoom in, and one above it to zoom out. ${legend}`
      : visible(`${focus.name} · ${figures(focus)}`);
    found.textContent = query && `Matches: ${percent(matchingValue(root) / root.value)} of all`;
  }

  function zoom(frame) {
    focus = frame;
    document.getElementById("tooltip").hidden = true;
    draw();
    frames.querySelector(".focus").focus({ preventScroll: true });
  }

  function choose(measure) {
    buttons.forEach((button, index) => { button.ariaPressed = String(measures[index] === measure); });
    root = focus = measure.stacks ? stackFrames(measure.stacks) : regionFrame(regionTree, measure);
    legend = measure.stacks ? "Each frame is a line of the program, under the line that called it."
      : "Blue frames are regions; green and violet ones are kernels and collectives.";
    draw();
  }

  const search = searchBox("Search frames", (text) => { query = text; draw(); });
  frames.onkeydown = ({ key }) => { if (key === "Escape") zoom(root); };
  // Without regions the kernels' graph is one flat row, and the lines to fix say more.
  const leadsWithLines = profile.regions.length === 0 && profile.findings?.length > 0;
  choose(leadsWithLines && measures.includes(IDLE_STACKS) ? IDLE_STACKS : measures[0]);
  addSection("flame", "Flame graph", "Flame graph",
    processCount > 1 && faint(`From here on, figures are sums over all ${count(processCount)} processes.`),
    element("div", { className: "controls" }, buttons, search, found), frames, chosen);
}
