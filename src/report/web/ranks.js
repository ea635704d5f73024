// A job's processes side by side: a heat map of one figure, and a table of them all.
"use strict";

const FEW_RANKS = 32;
const MISSING_RANKS_SHOWN = 4096;
// A cell is at its darkest this far from the median, as a share of the step or run. A scale from
// the least to the greatest would paint the noise of a healthy job as brightly as a straggler.
const FULL_COLOUR = 0.2;
const ROLES = { straggler: "straggler", stalled: "stalled", heavier: "more work" };

function median(values) {
  const sorted = values.filter((value) => value != null).sort((a, b) => a - b);
  return sorted.length ? (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2 : null;
}

const rankName = (each) => (each.rank != null ? `rank ${each.rank}` : `pid ${each.pid}`);

// A rank's colour is by the median of those that do the same work.
function groupMedians(rows, value) {
  const groups = new Map();
  for (const row of rows) {
    if (!groups.has(row.group)) groups.set(row.group, []);
    groups.get(row.group).push(value(row));
  }
  const medians = new Map([...groups].map(([group, values]) => [group, median(values)]));
  return (row) => medians.get(row.group);
}

function heat(offsetNs, fullNs) {
  const strength = Math.min(1, Math.abs(offsetNs) / fullNs || 0);
  return `rgb(var(${offsetNs > 0 ? "--hot" : "--cold"}) / ${(0.8 * strength).toFixed(2)})`;
}

function rankMeasures() {
  const fullNs = FULL_COLOUR * median(processes.map((each) => each.span_ns));
  // The others' waiting shows that there is a straggler, but not which rank it is: it is no cause.
  const measures = [
    { title: job.perStep ? "Step" : "Wall time", value: (each) => each.span_ns },
    { title: "CPU work", value: (each) => each.cpu_ns, isCause: true },
    { title: "GPU work", value: (each) => each.gpu_ns, isCause: true },
    { title: "Loading data", value: (each) => each.loader_ns, isCause: true },
    { title: "Collectives", value: (each) => each.collective_ns },
    { title: "Graphs with collectives", value: (each) => each.mixed_ns },
    { title: "CPU waiting", value: (each) => each.sync_ns },
    ...rankRegions.flatMap((path, index) => ["CPU", "GPU"].map((side, column) => ({
      title: `${side} work in ${pathText(path)}`,
      value: (each) => each.regions[index][column],
      isRegion: true,
    }))),
  ].map((measure) => {
    const { value } = measure;
    const middle = median(processes.map(value));
    const usual = groupMedians(processes, value);
    const offset = (each) => (value(each) == null ? 0 : value(each) - usual(each));
    const background = (each) => heat(offset(each), fullNs);
    const highest = processes.reduce((best, each) => (value(each) > value(best) ? each : best));
    const excess = processes.reduce((most, each) => Math.max(most, offset(each)), 0);
    return { ...measure, format: time, background, middle, highest, excess };
  });
  const isUsed = ({ value }) => processes.some((each) => value(each) > 0);
  return { measures: measures.filter(isUsed), fullNs };
}

// In order of rank, with a stand-in for each rank that left no profile.
function rankSlots() {
  const seen = new Set(processes.map((each) => each.rank));
  const world = processes.reduce(
    (largest, each) => (each.rank == null ? largest : Math.max(largest, each.world_size, each.rank + 1)), 0);
  const slots = [...processes];
  for (let rank = 0; world <= MISSING_RANKS_SHOWN && rank < world; rank++) {
    if (!seen.has(rank)) slots.push({ rank, missing: true });
  }
  return slots.sort((a, b) => (a.rank ?? Infinity) - (b.rank ?? Infinity) || a.pid - b.pid);
}

function rankState(each) {
  if (each.stuck) return "stuck";
  return [ROLES[each.role], each.ended !== "exit" && each.ended].filter(Boolean).join(", ") || null;
}

// Ranks against steps. Red is late: more work than the others have, or less waiting.
function addRanksOverTime(fullNs) {
  const rows = job.histories.map((row) => ({ ...row, process: processes[row.process], group: processes[row.process].group }));
  const wide = job.steps.some((steps) => steps > 1);
  const measures = [
    { title: "Collectives", key: "collective_ns", sign: -1 },
    wide && { title: "Collectives in one step of each column", key: "sample_ns", sign: -1 },
    { title: "GPU work", key: "compute_ns", sign: 1 },
    { title: "Step", key: "wall_ns", sign: 1 },
  ].filter((measure) => measure && rows.some((row) => row[measure.key].some((ns) => ns > 0)));
  if (job.steps.length < 2 || measures.length === 0) return;
  const lastStep = (column) => job.first_step[column] + job.steps[column] - 1;
  const stepsText = (column) => (job.steps[column] > 1
    ? `steps ${count(job.first_step[column])} to ${count(lastStep(column))}` : `step ${count(lastStep(column))}`);
  const height = `${Math.max(4, Math.min(18, Math.floor(400 / rows.length)))}px`;
  const grid = element("div", { id: "ranks-over-time", style: {
    display: "grid", gridTemplateColumns: `72px ${job.steps.map((steps) => `minmax(0, ${steps}fr)`).join(" ")}`,
    gridAutoRows: height, lineHeight: height, rowGap: "1px", fontSize: "11px", whiteSpace: "nowrap" } });
  const caption = faint("");

  function draw({ title, key, sign }) {
    const usual = job.steps.map((_, column) => groupMedians(rows, (row) => row[key][column]));
    const labelEvery = Math.ceil(rows.length / FEW_RANKS);
    grid.replaceChildren(...rows.flatMap((row, index) => [
      element("div", {}, index % labelEvery === 0 && rankName(row.process)),
      ...row[key].map((ns, column) => withTooltip(
        element("div", { style: {
          background: heat(sign * (ns - usual[column](row)), fullNs), boxShadow: "0 1px var(--line)" } }),
        () => [`${rankName(row.process)}, ${stepsText(column)}`, `${title}: ${time(ns)}`])),
    ]));
    caption.textContent =
      `Steps ${count(job.first_step[0])} to ${count(lastStep(job.steps.length - 1))}, from left to right. ` +
      (sign < 0 ? "Red waits less than the others, so it came late. " : "Red takes longer than the others. ") +
      (rows.length < processes.length ? `${count(rows.length)} ranks are shown, with any that the conclusion names.` : "");
  }

  const choice = element(
    "select",
    { ariaLabel: "Figure over time", onchange: () => draw(measures[choice.selectedIndex]) },
    measures.map((each) => element("option", {}, each.title)));
  // Turns even out within a wide column.
  choice.selectedIndex = job.verdict === "turns" && wide && measures.length > 1 ? 1 : 0;
  draw(measures[choice.selectedIndex]);
  addSection("ranks-time", "Ranks over time", "Ranks over time",
    element("div", { className: "controls" }, choice), grid, caption);
}

function addRanks() {
  if (processes.length < 2) return;
  const { measures, fullNs } = rankMeasures();
  if (measures.length === 0) return;
  const slots = rankSlots();
  const few = slots.length <= FEW_RANKS;
  const cells = element("div", { id: "cells", className: few ? "few" : "" });
  const caption = faint("");
  const list = element("div");
  cells.style.setProperty("--columns", few ? Math.min(slots.length, 8) : slots.length <= 128 ? 16 : 32);

  function cell(each, measure) {
    if (each.missing) {
      return withTooltip(element("div", { className: "missing" }, few ? rankName(each) : String(each.rank)),
        () => [`${rankName(each)} left no profile`]);
    }
    const figure = time(measure.value(each));
    return withTooltip(
      element("div", { style: { background: measure.background(each) } },
        few ? [rankName(each), element("br"), figure] : String(each.rank ?? each.pid)),
      () => [`${rankName(each)} on ${each.host}`, each.gpu, `${measure.title}: ${figure}`].filter(Boolean));
  }

  function draw(measure) {
    cells.replaceChildren(...slots.map((each) => cell(each, measure)));
    caption.textContent = visible(
      `${job.perStep ? "Per step. " : ""}The median is ${time(measure.middle)}; the highest is ` +
      `${rankName(measure.highest)} on ${measure.highest.host}, ${time(measure.value(measure.highest))}. ` +
      `Red is above the median of the ranks with the same work and blue below, darkest from ${time(fullNs)} away.`);
    list.replaceChildren(...table("rank", processes, [
      textColumn("Process", rankName),
      textColumn("Host", (each) => each.host),
      textColumn("State", rankState, { format: (state) => state ?? "" }),
      ...measures.filter((each) => !each.isRegion || each === measure),
    ], measure.title));
  }

  const causes = measures.filter((each) => each.isCause);
  const first = causes.sort((a, b) => b.excess - a.excess)[0] ?? measures[0];
  const choice = element(
    "select",
    { ariaLabel: "Figure", onchange: () => draw(measures[choice.selectedIndex]) },
    measures.map((each) => element("option", { selected: each === first }, clip(each.title, 80))));
  draw(first);
  addSection("ranks", "Ranks", "Ranks", element("div", { className: "controls" }, choice), cells, caption, list);
  addRanksOverTime(fullNs);
}
