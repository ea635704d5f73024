// The profile's lists as tables. A list with no rows gets no section.
"use strict";

function tableSection(id, title, noun, rows, columns, sortedBy, note) {
  if (rows.length > 0) {
    addSection(id, title, title, note && faint(note), table(noun, rows, columns, sortedBy));
  }
}

const field = (title, key, format) => figureColumn(title, (row) => row[key], format);
const gpuColumn = field("GPU time", "gpu_ns", gpuTime);

function regionColumn(path) {
  const cell = (row) => [
    pathText(path(row).slice(-1)),
    path(row).length > 1 && element("small", {}, ` in ${pathText(path(row).slice(0, -1))}`),
  ];
  return textColumn("Region", (row) => pathText(path(row)), { wide: true, cell });
}

function kernelCell(kernel) {
  if (kernel.label === kernel.name && kernel.name === kernel.symbol) return kernel.name;
  return element("details", {},
    element("summary", {}, kernel.label, element("code", {}, kernel.name)),
    kernel.symbol !== kernel.name && element("code", {}, `Symbol: ${kernel.symbol}`));
}

function addKernels(id, title, kernels, labels, note) {
  const total = sum(kernels, (kernel) => kernel.gpu_ns);
  const searched = (row) => `${row.label} ${row.name} ${row.symbol}`;
  tableSection(id, title, "kernel", kernels.map((row, index) => ({ ...row, label: labels[index] })), [
    textColumn("Kernel", (row) => row.label, { wide: true, cell: kernelCell, searched }),
    gpuColumn,
    shareColumn("Share", (row) => ratio(row.gpu_ns, total)),
    field("Calls", "calls", count),
    field("Median", "gpu_p50_ns"),
    field("p99", "gpu_p99_ns"),
    field("Longest", "gpu_max_ns"),
    field("Launch time", "launch_ns"),
  ], "GPU time", note);
}

function addRegions() {
  tableSection("regions", "Regions", "region", profile.regions, [
    regionColumn((row) => row.path),
    field("Wall time", "wall_ns"),
    field("Self", "self_ns"),
    field("Calls", "calls", count),
    field("Median", "wall_p50_ns"),
    gpuColumn,
    field("In graphs", "in_graph_ns"),
    field("GPU idle", "idle_ns"),
    field("Waiting", "sync_ns"),
    field("Launches", "launches", count),
  ], "Wall time", "Figures include a region's children. GPU time goes to the region that launched the work.");
  tableSection("totals", "Region totals", "name", profile.region_totals, [
    textColumn("Region", (row) => row.name, { wide: true }),
    field("Wall time", "wall_ns"),
    field("Calls", "calls", count),
    gpuColumn,
    field("Parents", "parents", count),
  ], "Wall time", "Each name that occurs under several parents, added up across them.");
}

function addWaits() {
  const kind = (row) => words.waits[row.kind] +
    (row.other_thread ? ", on another thread" : "") + (row.unfinished ? ", unfinished" : "");
  tableSection("waits", "Waits", "wait", profile.waits, [
    textColumn("Kind", kind),
    regionColumn((row) => row.region),
    textColumn("After", (row) => workLabel(row.after), { wide: true }),
    field("Waiting", "wait_ns"),
    field("Calls", "calls", count),
    field("Longest", "max_ns"),
    figureColumn("Copy size", (row) => row.bytes / row.calls || null, size),
  ], "Waiting", "Where the CPU stood still in a CUDA call.");
}

function addGaps() {
  tableSection("gaps", "Idle gaps", "gap", profile.gaps, [
    textColumn("From the end of", (row) => workLabel(row.before), { wide: true }),
    textColumn("To the start of", (row) => workLabel(row.after), { wide: true }),
    field("GPU idle", "idle_ns"),
    field("Gaps", "count", count),
    field("Longest", "max_ns"),
  ], "GPU idle");
}

function addCopies() {
  const rows = profile.copies.flatMap((copies) => [
    { ...(copies.pinned ?? copies), kind: words.copies[copies.kind] },
    { ...copies.pageable, kind: `${words.copies[copies.kind]}, pageable memory` },
  ]).filter((row) => row.calls > 0);
  const speed = (row) =>
    (row.timed + (row.estimated ?? 0) === row.calls ? ratio(row.bytes, row.gpu_ns / 1e9) : null);
  tableSection("copies", "Copies", "row", rows, [
    textColumn("Kind", (row) => row.kind, { wide: true }),
    gpuColumn,
    field("Calls", "calls", count),
    field("Size", "bytes", size),
    figureColumn("Speed", speed, (value) => (value == null ? "–" : `${size(value)}/s`)),
  ], "GPU time");
}

function addTimers() {
  const series = (name, row, prefix) =>
    ({ name, of: (key) => row[`${prefix}_${key}`] });
  const rows = [
    ...profile.timers.flatMap((timer) =>
      ["cpu", "gpu"].map((side) => series(`${timer.name} (${side.toUpperCase()})`, timer, side))),
    ...profile.trackers.flatMap((tracker) => Object.entries(words.phases).map(
      ([phase, word]) => series(`${tracker.name}: ${word}`, tracker, phase))),
  ].filter((row) => row.of("count") > 0);
  const column = (title, key, format) => figureColumn(title, (row) => row.of(key), format);
  tableSection("timers", "Timers", "timer", rows, [
    textColumn("Timer", (row) => row.name, { wide: true }),
    column("Total", "ns"),
    column("Count", "count", count),
    column("Mean", "mean_ns"),
    column("Median", "p50_ns"),
    column("p99", "p99_ns"),
    column("Longest", "max_ns"),
  ], "Total");
}

function addDevices() {
  const busyShare = (row) => ratio(row.busy_ns, row.busy_ns + row.idle_ns);
  tableSection("devices", "Devices", "device", profile.devices.length > 1 ? profile.devices : [], [
    textColumn("Device", (row) => `${row.index}: ${row.name}`, { wide: true }),
    field("Index", "index", count),
    field("Busy", "busy_ns"),
    field("Idle", "idle_ns"),
    shareColumn("Busy share", busyShare),
  ], "Idle");
}

function addStuckWork() {
  const streams = new Map([[1, "default"], [2, "per-thread"]]);
  // Of work that a pause hides, the conclusion says all that is known.
  const named = (profile.hang?.work ?? []).filter((row) => row.stream !== 0);
  tableSection("stuck", "Stuck work", "operation", named, [
    textColumn("Work", (row) => workLabel(row.work) + (row.certain ? "" : " (or later work)"), { wide: true }),
    regionColumn((row) => row.region),
    textColumn("Stream", (row) => streams.get(row.stream) ?? `0x${row.stream.toString(16)}`),
    field("Device", "device", count),
    field("Pending for", "pending_ns"),
  ], "Pending for");
}
