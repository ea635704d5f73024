// The top of the page: the heading, the conclusion, and where the time goes.
"use strict";

const measuredDevices = profile.devices.filter((device) => device.busy_ns != null);
const processCount = Math.max(processes.length, 1);
// A job's figures are sums over its processes.
const wallNs = profile.totals.wall_ns;

// The count includes an iteration before the first mark or after the last; the sum doesn't.
const inStepsNs = profile.steps.wall_mean_ns * profile.steps.count;
// Dividing by the steps is right only if nearly all that was recorded happened in them. A start-up
// without GPU work or regions is then left out.
const stepsHoldAll = profile.steps.count > 0 && [
  ...measuredDevices.map((device) => device.busy_ns + device.idle_ns),
  sum(regionTree.children, (region) => region.wall_ns),
  profile.totals.launch_ns + profile.totals.sync_ns,
].every((ns) => ns <= 1.05 * inStepsNs);
const stepCount = stepsHoldAll ? profile.steps.count : 0;
const spanNs = stepsHoldAll ? Math.min(inStepsNs, wallNs) : wallNs;

function describeRun() {
  const { process } = profile;
  const models = [...new Set(profile.devices.map((device) => device.name))];
  const hosts = [...new Set(processes.map((each) => each.host))];
  const who = processes.length > 1
    ? [`${count(processes.length)} processes`, hosts.length > 1 ? plural(hosts.length, "host") : hosts[0]]
    : [process.host, `pid ${process.pid}`, process.rank != null && `rank ${process.rank}`];
  const started = new Date(process.started_unix_ms);
  return [
    models.slice(0, 3).join(", ") || "no GPU seen",
    ...who,
    started > 0 && `${started.toISOString().slice(0, 16).replace("T", " ")} UTC`,
  ].filter(Boolean).join(" · ");
}

function alarms() {
  return [
    (profile.hang || processes.some((each) => each.stuck)) && "GPU work is stuck.",
    !profile.complete && "This was written while the program still ran.",
    profile.ended && profile.ended !== "exit" && `The run was ended by ${profile.ended}.`,
  ].filter(Boolean).map((text) => element("p", { className: "alarm" }, text));
}

// The command wraps its sentences, and indents the later lines of each. Its heading repeats ours.
function takeConclusion() {
  const source = document.getElementById("sentences");
  const sentences = source.textContent.replace(/\n +/g, " ").split("\n")
    .filter((line) => line.trim() && !line.startsWith("gputime: "));
  source.remove();
  return sentences.length > 0 &&
    element("div", { id: "conclusion" }, sentences.map((text) => element("p", {}, text)));
}

function tiles() {
  const { totals, steps } = profile;
  const busy = sum(measuredDevices, (device) => device.busy_ns);
  const idle = sum(measuredDevices, (device) => device.idle_ns);
  const each = processCount > 1 ? " per process" : "";
  const figures = [
    [`Wall time${each}`, wallNs / processCount, time],
    [`Step, mean of ${count(steps.wall_count)}`, steps.wall_mean_ns, time],
    ["Step, p99", steps.wall_count >= 20 ? steps.wall_p99_ns : null, time],
    ["GPU busy", onlyRegion ? null : ratio(busy, busy + idle), percent],
    [`Kernel time${each}`, ratio(totals.gpu_ns, processCount), (ns) => gpuTime(ns, totals)],
    [`Launches${each}`, totals.launches / processCount, count],
  ];
  return element("div", { className: "tiles" }, figures.filter(([, value]) => value != null).map(
    ([title, value, format]) => element("div", {},
      element("span", { className: "faint" }, title), element("b", {}, format(value)))));
}

function addHeading() {
  document.title = `${visible(profile.process.command)} – gputime`;
  document.querySelector("main").append(element("header", {},
    element("h1", {}, profile.process.command), faint(describeRun()), alarms(), takeConclusion(), tiles()));
}

// Parts are [name, ns, colour].
function splitBar(title, allParts, divisor) {
  const parts = allParts.filter(([, ns]) => ns > 0);
  const whole = sum(parts, ([, ns]) => ns);
  const figures = (ns) => `${time(ns / divisor)}, ${percent(ns / whole)}`;
  return whole > 0 && element("div", { className: "split" },
    element("div", {}, element("b", {}, title), element("small", {}, time(whole / divisor))),
    element("div", { className: "bar" }, parts.map(([name, ns, background]) => withTooltip(
      element("div", { style: { width: `${100 * ns / whole}%`, background } }, ns / whole > 0.05 && name),
      () => [name, figures(ns)]))),
    element("div", { className: "legend" }, parts.filter(([, ns], index) => index === 0 || ns / whole >= 0.001).map(
      ([name, ns, background]) => element("span", {},
        element("i", { style: { background } }), `${clip(name, 60)} `,
        element("span", { className: "faint" }, figures(ns))))));
}

function gpuParts() {
  const total = (value) => sum(measuredDevices, value);
  const causes = Object.entries(words.idle).map(([key, name], index) =>
    [`idle: ${name}`, total((device) => device.idle_causes?.[key]), COLOURS.idle[index % COLOURS.idle.length]]);
  const busy = measuredDevices.some((device) => device.copy_only_ns == null) ? [
    ["busy", total((device) => device.busy_ns), COLOURS.kernel],
  ] : [
    ["kernels", total((each) => each.busy_ns - each.copy_only_ns - each.collective_only_ns), COLOURS.kernel],
    ["NCCL alone", total((device) => device.collective_only_ns), COLOURS.collective],
    ["copies alone", total((device) => device.copy_only_ns), COLOURS.copy],
  ];
  return [
    ...busy,
    ...causes,
    ["idle: cause unknown", total((device) => device.idle_ns) - sum(causes, ([, ns]) => ns), COLOURS.rest],
  ];
}

function cpuParts() {
  const waited = (kinds) => sum(profile.waits, (wait) => (kinds.includes(wait.kind) ? wait.wait_ns : 0));
  const calls = [
    ["launch calls", profile.totals.launch_ns, COLOURS.idle[1]],
    ["waiting for the GPU", profile.totals.sync_ns + waited(["poll"]), COLOURS.wait],
    ["allocating and freeing", waited(["allocate", "free"]), COLOURS.idle[3]],
  ];
  return [["the program's own code", spanNs - sum(calls, ([, ns]) => ns), COLOURS.regions[1]], ...calls];
}

// One region around the whole step would say nothing, so its children are shown instead.
function regionParts() {
  const byWall = (region) => [...region.children].sort((a, b) => b.wall_ns - a.wall_ns);
  let outer = regionTree;
  for (let top = byWall(outer)[0]; top?.children.length > 0; top = byWall(outer)[0]) {
    const all = outer.wall_ns ?? sum(outer.children, (child) => child.wall_ns);
    if (top.wall_ns < 0.9 * all || top.self_ns > 0.95 * top.wall_ns) break;
    outer = top;
  }
  const ranked = byWall(outer);
  const shown = outer.children.filter((region) => ranked.indexOf(region) < 8);
  const rest = (outer.wall_ns ?? spanNs) - sum(ranked, (region) => region.wall_ns);
  return shown.length === 0 ? [] : [
    ...shown.map((region, index) =>
      [region.path.at(-1), region.wall_ns, COLOURS.regions[index % COLOURS.regions.length]]),
    [plural(ranked.length - shown.length, "more region"), sum(ranked.slice(8), (region) => region.wall_ns), "#b4bcc6"],
    [outer.path.length ? `rest of ${outer.path.at(-1)}` : "outside regions", rest, COLOURS.rest],
  ];
}

function addBreakdown() {
  const { totals } = profile;
  const divisor = stepCount || processCount;
  const devicesEach = Math.max(1, measuredDevices.length);
  addSection("time", stepCount ? "Where a step's time goes" : "Where the time goes", "Time",
    splitBar("GPU", gpuParts(), divisor * devicesEach) || faint([
      "The GPU's busy and idle time were not measured.",
      totals.gpu_ns > 0 && ` Its kernels took ${gpuTime(totals.gpu_ns / divisor, totals)}.`,
    ]),
    splitBar("CPU", cpuParts(), divisor),
    splitBar("Regions", regionParts(), divisor),
    profile.steps.count > 0 && !stepsHoldAll && faint(
      "These are totals, since much happened outside the steps. GPUTIME_WARMUP=1 leaves out a start-up."));
}

function addCoverage() {
  const { totals, untimed, notes, steps } = profile;
  const listed = (counts, describe) => Object.entries(counts)
    .filter(([, number]) => number > 0).map(([key, number]) => describe(key, count(number)));
  const lines = [
    `${count(totals.launches)} launches seen, ${count(totals.timed)} timed, with the ${profile.backend} backend.`,
    ...listed(untimed, (key, number) => `Not timed: ${number} ${words.untimed[key]}.`),
    totals.estimated > 0 &&
      `Times marked ~ are estimates. The total GPU time is within ${time(totals.gpu_margin_ns)} (95%).`,
    ...listed(notes, (key, number) => `${words.notes[key]}: ${number}.`),
    steps.warmup > 0 && (steps.warming_up
      ? "The warm-up has not ended, so nothing is left out."
      : `Left out as warm-up: ${plural(steps.warmup, "step")}.`),
    totals.paused_ns > 0 && `Left out in pauses: ${time(totals.paused_ns)}.`,
  ];
  addSection("coverage", "Coverage", "Coverage", lines.filter(Boolean).map((text) => element("p", {}, text)));
}
