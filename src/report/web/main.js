"use strict";

addHeading();
addStuckWork();
// The devices' times can't be cut down to one region.
if (!onlyRegion) {
  addBreakdown();
  addHistory();
  addSensors();
}
addRanks();
addFlameGraph();
addRegions();
addKernels("kernels", "Kernels", profile.kernels, words.labels);
addKernels("graph-kernels", "Kernels in graphs", profile.graph_kernels, words.graph_labels,
  "Their time is already in that of their graphs, above.");
addWaits();
addGaps();
addCopies();
addTimers();
addDevices();
addCoverage();
