// The top of the page: the heading, the conclusion, and where the time goes.
"use strict";

const measuredDevices = profile.devices.filter((device) => device.busy_ns != null);
const processCount = Math.max(processes.length, 1);
const member = processes[0]?.rank != null ? "rank" : "process";
// A job's figures are sums over its processes.
const wallNs = profile.totals.wall_ns;
// What whole-run figures may be divided by; 0 if much of the run lay outside the steps.
const stepCount = overview.steps_holding_all;

function describeRun() {
  const { process } = profile;
  const models = [...new Set(profile.devices.map((device) => device.name))];
  const hosts = [...new Set(processes.map((each) => each.host))];
  const who = processes.length > 1
    ? [`${count(processes.length)} ${member === "rank" ? "ranks" : "processes"}`, hosts.length > 1 ? plural(hosts.length, "host") : hosts[0]]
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
  const { judged } = overview;
  const each = processCount > 1 ? ` per ${member}` : "";
  const figures = [
    [`Wall time${each}`, wallNs / processCount, time],
    [`Step, mean of ${count(overview.steps)} ${steps.source ?? "marked"}`, overview.step_ns, time],
    ["Step, p99", steps.wall_count >= 20 ? steps.wall_p99_ns : null, time],
    [judged.of_steps ? "GPU busy in steps" : "GPU busy",
      onlyRegion ? null : ratio(judged.busy_ns, judged.busy_ns + judged.idle_ns), percent],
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
function splitBar(title, allParts) {
  const parts = allParts.filter(([, ns]) => ns > 0);
  const whole = sum(parts, ([, ns]) => ns);
  const figures = (ns) => `${time(ns)}, ${percent(ns / whole)}`;
  return whole > 0 && element("div", { className: "split" },
    element("div", {}, element("b", {}, title), element("small", {}, time(whole))),
    element("div", { className: "bar" }, parts.map(([name, ns, background]) => withTooltip(
      element("div", { style: { width: `${100 * ns / whole}%`, background } }, ns / whole > 0.05 && name),
      () => [name, figures(ns)]))),
    element("div", { className: "legend" }, parts.filter(([, ns], index) => index === 0 || ns / whole >= 0.001).map(
      ([name, ns, background]) => element("span", {},
        element("i", { style: { background } }), `${clip(name, 60)} `,
        element("span", { className: "faint" }, figures(ns))))));
}

function idleParts(causes) {
  return Object.entries(words.idle).map(([key, name], index) =>
    [`idle: ${name}`, causes?.[key], COLOURS.idle[index % COLOURS.idle.length]]);
}

function gpuParts() {
  const { gpu } = overview;
  if (!gpu) return [];
  const causes = idleParts(gpu.idle_causes);
  const busy = gpu.copy_only_ns == null ? [["busy", gpu.busy_ns, COLOURS.kernel]] : [
    ["kernels", gpu.busy_ns - gpu.copy_only_ns - gpu.collective_only_ns - gpu.mixed_only_ns, COLOURS.kernel],
    ["graphs with collectives", gpu.mixed_only_ns, COLOURS.regions[0]],
    ["collectives alone", gpu.collective_only_ns, COLOURS.collective],
    ["copies alone", gpu.copy_only_ns, COLOURS.copy],
  ];
  // Each cause was rounded on its own.
  const unknown = gpu.idle_ns - sum(causes, ([, ns]) => ns);
  return [...busy, ...causes, ["idle: cause unknown", unknown > causes.length ? unknown : 0, COLOURS.rest]];
}

function cpuParts() {
  const { cpu } = overview;
  return [
    ["the program's own code", cpu.own_ns, COLOURS.regions[1]],
    ["launch calls", cpu.launch_ns, COLOURS.idle[1]],
    ["waiting for the GPU", cpu.wait_ns, COLOURS.wait],
    ["allocating and loading", cpu.driver_ns, COLOURS.idle[3]],
  ];
}

// One region around the whole step would say nothing, so its children are shown instead.
function regionParts() {
  const length = (region) => (region.path.length ? overview.regions_ns[region.id] : overview.span_ns);
  const inner = (region) => sum(region.children, length);
  const byLength = (region) => region.children.filter(length).sort((a, b) => length(b) - length(a));
  let outer = regionTree;
  for (let top = byLength(outer)[0]; top?.children.length > 0; top = byLength(outer)[0]) {
    const all = outer.path.length ? length(outer) : inner(outer);
    if (length(top) < 0.9 * all || inner(top) < 0.05 * length(top)) break;
    outer = top;
  }
  const ranked = byLength(outer);
  const shown = outer.children.filter((region) => ranked.slice(0, 8).includes(region));
  return shown.length === 0 ? [] : [
    ...shown.map((region, index) =>
      [region.path.at(-1), length(region), COLOURS.regions[index % COLOURS.regions.length]]),
    [plural(ranked.length - shown.length, "more region"), sum(ranked.slice(8), length), "#b4bcc6"],
    [outer.path.length ? `rest of ${outer.path.at(-1)}` : "outside regions", length(outer) - inner(outer), COLOURS.rest],
  ];
}

function addBreakdown() {
  const { per_step: perStep, gpu } = overview;
  addSection("time", perStep ? "Where a step's time goes" : "Where the time goes", "Time",
    splitBar("GPU", gpuParts()) || faint([
      "The GPU's busy and idle time were not measured.",
      profile.totals.gpu_ns > 0 && ` Its kernels took ${gpuTime(profile.totals.gpu_ns / processCount, profile.totals)} in all.`,
    ]),
    splitBar("CPU", cpuParts()),
    splitBar("Regions", regionParts()),
    gpu && perStep && !overview.gpu_per_step && faint("The GPU's bar is of the whole run."),
    gpu && measuredDevices.length > 1 && faint("The GPU's bar is of the busiest device."));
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
      : `Left out of the steps as warm-up: ${plural(steps.warmup, "step")}.`),
    totals.paused_ns > 0 && `Left out in pauses: ${time(totals.paused_ns)}.`,
  ];
  addSection("coverage", "Coverage", "Coverage", lines.filter(Boolean).map((text) => element("p", {}, text)));
}
