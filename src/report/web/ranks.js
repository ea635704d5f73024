// A job's processes side by side: a heat map of one figure, and a table of them all.
"use strict";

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
  const length = scaled((each) => each.span_ns);
  const fullNs = FULL_COLOUR * median(processes.map(length));
  // The others' waiting shows that there is a straggler, but not which rank it is: it is no cause.
  const measures = [
    { title: perStep ? "Step" : "Wall time", value: length },
    { title: "CPU work", value: scaled((each) => each.cpu_ns), isCause: true },
    { title: "GPU work", value: scaled((each) => each.gpu_ns), isCause: true },
    { title: "NCCL kernels", value: scaled((each) => each.collective_ns) },
    { title: "CPU waiting", value: scaled((each) => each.sync_ns) },
    ...rankRegions.flatMap((path, index) => ["CPU", "GPU"].map((side, column) => ({
      title: `${side} work in ${pathText(path)}`,
      value: scaled((each) => each.regions[index][column]),
      isRegion: true,
    }))),
  ].map((measure) => {
    const { value } = measure;
    const middle = median(processes.map(value));
    const offset = (each) => (value(each) == null ? 0 : value(each) - middle);
    const background = (each) => {
      const strength = Math.min(1, Math.abs(offset(each)) / fullNs || 0);
      return `rgb(var(${offset(each) > 0 ? "--hot" : "--cold"}) / ${(0.8 * strength).toFixed(2)})`;
    };
    const highest = processes.reduce((best, each) => (offset(each) > offset(best) ? each : best));
    return { ...measure, format: time, background, middle, highest, excess: offset(highest) };
  });
  const isUsed = ({ value }) => processes.some((each) => value(each) > 0);
  return { measures: measures.filter(isUsed), perStep, fullNs };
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
  return !each.complete ? "running" : each.ended === "exit" ? null : each.ended;
}

function addRanks() {
  if (processes.length < 2) return;
  const { measures, perStep, fullNs } = rankMeasures();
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
      () => [`${rankName(each)} on ${each.host}`, `${measure.title}: ${figure}`]);
  }

  function draw(measure) {
    cells.replaceChildren(...slots.map((each) => cell(each, measure)));
    caption.textContent = visible(
      `${perStep ? "Per step. " : ""}The median is ${time(measure.middle)}; the highest is ` +
      `${rankName(measure.highest)} on ${measure.highest.host}, ${time(measure.value(measure.highest))}. ` +
      `Red is above the median and blue below, darkest from ${time(fullNs)} away.`);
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
}
