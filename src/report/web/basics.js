// The data, and what every part of the page uses to show it.
"use strict";

const { profile, processes, rankRegions, job, overview, onlyRegion, words } =
  JSON.parse(document.getElementById("data").textContent);

const COLOURS = {
  kernel: "#7cc495", collective: "#b7a3e6", copy: "#6fc6d6", rest: "#cfd5dc", wait: "#e8cf7a",
  idle: ["#f29b80", "#f5bd7a", "#ea9fbb", "#d9b397", "#e8cf7a", "#bfb8b0"],
  regions: ["#8fbaf0", "#bcd5f5", "#7aa5dd", "#a9c0e0"],
};

// Controls, and the invisible characters that reorder a line, are shown as escapes.
const HIDDEN = /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

function visible(text) {
  return text.replace(HIDDEN, (character) => {
    const code = character.charCodeAt(0);
    return (code < 256 ? "\\x" : "\\u") + code.toString(16).padStart(code < 256 ? 2 : 4, "0");
  });
}

// All text reaches the page as text nodes, never as markup.
function element(tag, properties = {}, ...children) {
  const { style = {}, ...rest } = properties;
  const node = Object.assign(document.createElement(tag), rest);
  Object.assign(node.style, style);
  for (const child of children.flat(2)) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

const faint = (text) => element("p", { className: "faint" }, text);
const sum = (rows, value) => rows.reduce((total, row) => total + (value(row) ?? 0), 0);
const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const pathText = (path) => (path.length ? path.join(" / ") : "(no region)");
const pathKey = (path) => JSON.stringify(path);

// What was not measured is null, and is shown as a dash.
function time(ns) {
  if (ns == null) return "–";
  const unit = words.unit ?? (ns < 1e6 ? "us" : ns < 1e9 ? "ms" : "s");
  return `${(ns / { us: 1e3, ms: 1e6, s: 1e9 }[unit]).toFixed(2)} ${unit}`;
}

const gpuTime = (ns, launches) => (launches.estimated ? "~" : "") + time(ns);

function size(bytes) {
  if (bytes == null) return "–";
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power ? 2 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

const count = (number) => (number == null ? "–" : Math.round(number).toLocaleString("en-US"));
const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);
const ratio = (part, whole) => (part != null && whole > 0 ? part / whole : null);
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function workLabel(work) {
  if (!work) return "–";
  return work.copy ? words.copies[work.copy] : words.labels[work.kernel];
}

function addSection(id, title, link, ...content) {
  document.querySelector("nav").append(element("a", { href: `#${id}` }, link));
  document.querySelector("main").append(
    element("section", { id }, element("h2", {}, title), content));
}

// `lines` is called only when the pointer is there.
function withTooltip(node, lines) {
  const tooltip = document.getElementById("tooltip");
  node.onpointermove = ({ clientX, clientY }) => {
    tooltip.textContent = lines().map(visible).join("\n");
    tooltip.hidden = false;
    tooltip.style.left = "0";
    const { width, height } = tooltip.getBoundingClientRect();
    const below = clientY + 18 + height < innerHeight;
    tooltip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - width - 20))}px`;
    tooltip.style.top = `${below ? clientY + 18 : clientY - height - 8}px`;
  };
  node.onpointerleave = () => { tooltip.hidden = true; };
  return node;
}

function searchBox(placeholder, search) {
  const oninput = ({ target }) => search(target.value.toLowerCase());
  return element("input", { type: "search", placeholder, ariaLabel: placeholder, oninput });
}

// The regions as a tree, whose root stands for the whole run.
const regionTree = (() => {
  const root = { path: [], children: [] };
  const byPath = new Map([[pathKey([]), root]]);
  for (const region of profile.regions) {
    region.children = [];
    byPath.get(pathKey(region.path.slice(0, -1))).children.push(region);
    byPath.set(pathKey(region.path), region);
  }
  return root;
})();
