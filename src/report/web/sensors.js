// What NVML said about each device over the run: a small chart for each figure.
"use strict";

const THROTTLE_WORDS = {
  thermal: "too hot", power_brake: "power brake", hardware: "hardware slowdown",
  power: "power limit", setting: "a clock setting", sync_boost: "tied to a slower GPU",
};

// `limit` is the top of the chart where the device has one, and `flag` says why a point is shaded.
const SENSOR_CHARTS = [
  {
    title: "Clock", key: "clock_mhz", limit: "max_clock_mhz", text: (mhz) => `${count(mhz)} MHz`,
    flag: (point) => Object.keys(THROTTLE_WORDS)
      .filter((reason) => 2 * (point.throttled?.[reason] ?? 0) >= point.readings)
      .map((reason) => THROTTLE_WORDS[reason])[0],
  },
  { title: "Power", key: "power_mw", limit: "power_limit_mw", text: (mw) => `${count(mw / 1000)} W` },
  { title: "Temperature", key: "temperature_c", text: (degrees) => `${count(degrees)} °C` },
  {
    title: "Memory in use", key: "memory_bytes", limit: "memory_limit_bytes", text: size,
    flag: (point) => point.other_processes > 0 && "shared with another process",
  },
];

function sensorShape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function sensorChart(sensors, chart) {
  const points = sensors.history.filter((point) => point[chart.key] != null);
  if (!points.length) return null;
  const values = points.map((point) => point[chart.key]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const limit = sensors[chart.limit];
  const top = 1.08 * Math.max(limit ?? 0, most, 1);
  const endNs = Math.max(points.at(-1).last_ns, 1);
  const x = (ns) => (100 * ns) / endNs;
  const y = (value) => 100 - (100 * value) / top;
  const drawing = sensorShape("svg", {
    viewBox: "0 0 100 100", preserveAspectRatio: "none", width: "100%", height: 80, role: "img",
    "aria-label": chart.title,
  });
  Object.assign(drawing.style, { display: "block", background: "var(--panel)" });
  const line = (through, colour, more) => drawing.append(sensorShape("polyline", {
    points: through.join(" "), fill: "none", stroke: colour, "pointer-events": "none",
    "vector-effect": "non-scaling-stroke", ...more,
  }));

  // A point stands for the time since the one before it.
  const starts = points.map((point, index) => (index ? points[index - 1].last_ns : point.first_ns));
  const flags = points.map((point) => chart.flag?.(point));
  points.forEach((point, index) => drawing.append(withTooltip(sensorShape("rect", {
    x: x(starts[index]), width: x(Math.max(point.last_ns - starts[index], 0)), y: 0, height: 100,
    fill: flags[index] ? "rgb(var(--hot) / 20%)" : "transparent", "shape-rendering": "crispEdges",
  }), () => [`${chart.text(values[index])} at ${time(point.last_ns)}`, flags[index]].filter(Boolean))));
  if (limit) line([[0, y(limit)], [100, y(limit)]], "var(--faint)", { "stroke-dasharray": "3 3" });
  line(points.flatMap((point, index) => [[x(starts[index]), y(values[index])],
    [x(point.last_ns), y(values[index])]]), "var(--accent)", { "stroke-width": 2 });

  const range = [...new Set([least, most].map(chart.text))].join(" to ");
  const shaded = [...new Set(flags.filter(Boolean))].join(", ");
  return element("div", {},
    element("p", {}, element("b", {}, chart.title), ` ${range}`),
    drawing,
    element("small", {}, `0 to ${time(endNs)}.`, limit && ` Limit ${chart.text(limit)}.`,
      shaded && ` Shaded: ${shaded}.`));
}

function addSensors() {
  const watched = profile.devices.filter((device) => device.sensors?.history.length > 1);
  if (!watched.length) return;
  const style = {
    display: "grid", gridTemplateColumns: "repeat(auto-fit, minmax(260px, 1fr))", gap: "4px 16px",
  };
  addSection("sensors", "The device over the run", "Device", watched.flatMap((device) => [
    faint([`Device ${device.index}: ${device.name}`, device.bus_id && `bus ${device.bus_id}`,
      device.uuid].filter(Boolean).join(", ")),
    element("div", { style }, SENSOR_CHARTS.map((chart) => sensorChart(device.sensors, chart))),
  ]));
}
