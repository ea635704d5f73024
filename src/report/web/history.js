// The run over time: what start-up took of it, and the steps' length stacked by cause.
"use strict";

// A bar is cut off if it has over this many times the height that most bars stay under.
const TALLEST_BAR = 5;

function runParts() {
  const { startup_ns: startup, other_ns: other, steady } = profile.steps;
  return [
    ["start-up", startup, COLOURS.idle[3]],
    ["steps", steady.wall_ns, COLOURS.kernel],
    ["other loops", other, COLOURS.regions[0]],
    ["the rest", wallNs - startup - other - steady.wall_ns, COLOURS.rest],
  ].map(([name, ns, colour]) => [name, ns > wallNs / 1e4 ? ns / processCount : 0, colour]);
}

// Work overlaps, and devices add up, so the parts are scaled to fill the step.
function bucketParts({ mean }) {
  const whole = mean.busy_ns + mean.idle_ns;
  if (!profile.steps.gpu_known || whole === 0) return [["step time", mean.wall_ns, COLOURS.rest]];
  const busyShare = ratio(mean.busy_ns, mean.kernel_ns + mean.copy_ns) ?? 0;
  return [
    ["kernels", (mean.kernel_ns - mean.collective_ns) * busyShare, COLOURS.kernel],
    ["collectives", mean.collective_ns * busyShare, COLOURS.collective],
    ["copies", mean.copy_ns * busyShare, COLOURS.copy],
    ...idleParts(mean.idle_causes),
  ].map(([name, ns, colour]) => [name, (ns * mean.wall_ns) / whole, colour]).filter(([, ns]) => ns > 0);
}

function bucketLines(bucket) {
  const { first_step: first, steps, mean } = bucket;
  const notable = (ns) => ns >= mean.wall_ns / 100;
  return [
    steps === 1 ? `Step ${count(first)}: ${time(mean.wall_ns)}`
      : `Steps ${count(first)} to ${count(first + steps - 1)}: mean ${time(mean.wall_ns)}, longest ${time(bucket.max_ns)}`,
    `${time(bucket.start_ns)} into the run`,
    ...bucketParts(bucket).filter(([, ns]) => notable(ns)).map(([name, ns]) => `${name} ${time(ns)}`),
    ...profile.steps.parts.filter((part) => notable(bucket.parts_ns[part.id])).map((part) =>
      `${part.is_region ? "region" : "kernel"} ${clip(part.name, 60)} ${time(bucket.parts_ns[part.id])}`),
  ];
}

// The least of those multiples of a power of ten that reaches the number.
function roundUp(number, factors) {
  const power = 10 ** Math.floor(Math.log10(Math.max(number, 1)));
  return power * factors.find((factor) => factor * power >= number);
}

function chartTop(history) {
  const means = history.map((bucket) => bucket.mean.wall_ns).sort((a, b) => a - b);
  const most = means[Math.floor(0.8 * (means.length - 1))];
  const tallest = means.findLast((ns) => ns <= TALLEST_BAR * most);
  return 4 * roundUp(Math.min(means.at(-1), 2 * tallest) / 4, [1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10]);
}

function stepChart(history) {
  const first = history[0].first_step;
  const end = history.at(-1).first_step + history.at(-1).steps;
  const along = (steps) => `${(100 * steps) / Math.max(end - first, 1)}%`;
  const top = chartTop(history);
  const bars = history.map((bucket) => withTooltip(element("div", {
    className: bucket.mean.wall_ns > top ? "bucket cut" : "bucket",
    style: { left: along(bucket.first_step - first), width: `calc(${along(bucket.steps)} + 0.5px)` },
  }, stack(bucketParts(bucket), top)), () => bucketLines(bucket)));
  const changes = overview.changes.map((step) => element("div", { className: "change", style: { left: along(step - first) } },
    element("small", { style: { [step - first > 0.8 * (end - first) ? "right" : "left"]: "2px" } }, `step ${count(step)}`)));
  const spacing = roundUp((end - first) / 8, [1, 2, 5, 10]);
  const numbers = Array.from({ length: 9 }, (_, index) => spacing * (Math.ceil(first / spacing) + index))
    .filter((step) => step < end);
  return element("div", { id: "chart" },
    element("div", { className: "heights" }, [1, 2, 3, 4].map((quarter) =>
      element("small", { style: { bottom: `${25 * quarter}%` } }, time((top * quarter) / 4)))),
    element("div", { id: "plot", role: "img", ariaLabel: "Step time over the run" }, bars, changes),
    element("div", { className: "numbers" }, numbers.map((step) =>
      element("small", { style: { left: along(step + 0.5 - first) } }, count(step)))),
    chartLegend(history));
}

// What doesn't fit under the top is left off.
function stack(parts, top) {
  let room = top;
  return parts.map(([, ns, background]) => {
    const shown = Math.min(ns, room);
    room -= shown;
    return shown > top / 1000 && element("div", { style: { height: `${(100 * shown) / top}%`, background } });
  });
}

function chartLegend(history) {
  const colours = new Map(history.flatMap((bucket) => bucketParts(bucket)
    .filter(([, ns]) => ns >= bucket.mean.wall_ns / 100).map(([name, , colour]) => [name, colour])));
  return element("div", { className: "legend" }, [...colours].map(([name, background]) =>
    element("span", {}, element("i", { style: { background } }), name)));
}

function addHistory() {
  const { history, steady_count: steadyCount } = profile.steps;
  if (!steadyCount || history.length < 2) return;
  const chart = stepChart(history);
  const widest = Math.max(...history.map((bucket) => bucket.steps));
  addSection("history", "The run over time", "History", splitBar("Run", runParts()), chart, faint([
    `Step time by step number${processCount > 1 ? `, in the first ${member}` : ""}.`,
    widest > 1 && ` A bar is the mean of up to ${count(widest)} steps.`,
    chart.querySelector(".cut") && " Those marked ▲ go beyond the top; point at one for its figures.",
  ]));
}
