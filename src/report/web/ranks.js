// A job's processes side by side: a heat map of one figure, and a table of them all.
"use strict";

const RANK_REGIONS = 8;
const FEW_RANKS = 32;
const MISSING_RANKS_SHOWN = 4096;
// A cell is at its darkest this far from the median, as a share of the step or run. A scale from
// the least to the greatest would paint the noise of a healthy job as brightly as a straggler.
const FULL_COLOUR = 0.2;

function median(values) {
  const sorted = values.filter((value) => value != null).sort((a, b) => a - b);
  return sorted.length ? (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2 : null;
}

const rankName = (each) => (each.rank != null ? `rank ${each.rank}` : `pid ${each.pid}`);

function rankMeasures() {
  const perStep = processes.every((each) => each.steps > 0);
  const scaled = (value) => (each) => ratio(value(each), perStep ? each.steps : 1);
  const length = (each) => (perStep ? each.step_ns ?? each.wall_ns / each.steps : each.wall_ns);
  for (const each of processes) {
    each.regionNs = new Map(each.regions.map(([ns, ...path]) => [pathKey(path), ns]));
  }
  const regions = [...profile.regions].sort((a, b) => b.wall_ns - a.wall_ns).slice(0, RANK_REGIONS);
  const fullNs = FULL_COLOUR * median(processes.map(length));
  const measures = [
    [perStep ? "Step" : "Wall time", length],
    ["GPU work", scaled((each) => each.work_ns)],
    ["GPU idle", scaled((each) => each.idle_ns)],
    ...regions.map(({ path }) => {
      const key = pathKey(path);
      return [pathText(path), scaled((each) => each.regionNs.get(key))];
    }),
    ["NCCL alone", scaled((each) => each.collective_ns)],
    ["Waiting", scaled((each) => each.sync_ns)],
    ["Launch calls", scaled((each) => each.launch_ns)],
  ].map(([title, value]) => {
    const middle = median(processes.map(value));
    const offset = (each) => (value(each) == null ? 0 : value(each) - middle);
    const background = (each) => {
      const strength = Math.min(1, Math.abs(offset(each)) / fullNs || 0);
      return `rgb(var(${offset(each) > 0 ? "--hot" : "--cold"}) / ${(0.8 * strength).toFixed(2)})`;
    };
    const highest = processes.reduce((best, each) => (offset(each) > offset(best) ? each : best));
    return { title, value, format: time, background, middle, highest, excess: offset(highest) };
  });
  return { measures: measures.filter((measure) => measure.value(measure.highest) > 0), perStep, fullNs };
}

// In order of rank, with a stand-in for each rank that left no profile.
function rankSlots() {
  const seen = new Set(processes.map((each) => each.rank));
  const world = processes.reduce((largest, each) => Math.max(largest, each.world_size), 0);
  const slots = [...processes];
  for (let rank = 0; world <= MISSING_RANKS_SHOWN && rank < world; rank++) {
    if (!seen.has(rank)) slots.push({ rank, missing: true });
  }
  return slots.sort((a, b) => (a.rank ?? Infinity) - (b.rank ?? Infinity) || a.pid - b.pid);
}

function rankState(each) {
  if (each.stuck) return "stuck";
  return each.ended == null ? "running" : each.ended === "exit" ? null : each.ended;
}

function addRanks() {
  if (processes.length < 2) return;
  const { measures, perStep, fullNs } = rankMeasures();
  if (measures.length === 0) return;
  const slots = rankSlots();
  const few = slots.length <= FEW_RANKS;
  const cells = element("div", { id: "cells", className: few ? "few" : "" });
  const caption = faint("");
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
      () => [`${rankName(each)} on ${each.host}`, `${measure.title}: ${figure}`]);
  }

  function draw(measure) {
    cells.replaceChildren(...slots.map((each) => cell(each, measure)));
    caption.textContent = visible(
      `${perStep ? "Per step. " : ""}The median is ${time(measure.middle)}; the highest is ` +
      `${rankName(measure.highest)} on ${measure.highest.host}, ${time(measure.value(measure.highest))}. ` +
      `Red is above the median and blue below, darkest from ${time(fullNs)} away.`);
  }

  // The others' waiting shows that there is a straggler, but not which rank it is.
  const causes = measures.filter(({ title }) => title !== "NCCL alone" && title !== "Waiting");
  const first = causes.reduce((best, each) => (each.excess > 1.05 * best.excess ? each : best), measures[0]);
  const choice = element(
    "select",
    { ariaLabel: "Figure", onchange: () => draw(measures[choice.selectedIndex]) },
    measures.map((each) => element("option", { selected: each === first }, clip(each.title, 80))));
  draw(first);
  addSection("ranks", "Ranks", "Ranks",
    element("div", { className: "controls" }, choice), cells, caption,
    table("rank", processes, [
      textColumn("Process", rankName),
      textColumn("Host", (each) => each.host),
      textColumn("State", rankState, { format: (state) => state ?? "" }),
      ...measures,
    ], first.title));
}
