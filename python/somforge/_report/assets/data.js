// The report's data, and DOM and formatting functions. The table's text reaches the page only as
// text nodes and attribute values, and is never passed to Bokeh, which parses TeX in labels.

const data = JSON.parse(document.getElementById("report-data").textContent);
const units = data.x.map((_, unit) => unit);

const getElement = (id) => document.getElementById(id);

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Returns the nodes of a feature's name, with a line break opportunity before its category.
function splitName({ name, column }) {
  return [name.slice(0, column.length + 1), createElement("wbr"), name.slice(column.length + 1)];
}

const sumValues = (values) => values.reduce((total, value) => total + value, 0);

const formatCount = (count, noun) => `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

const isFraction = (feature) => feature.role === "category" || feature.role === "boolean";

function formatValue(feature, value) {
  if (value === null) return "\u2013";
  if (isFraction(feature)) {
    const percent = 100 * Math.min(Math.max(value, 0), 1);
    return `${percent.toFixed(percent >= 0.05 && percent < 9.5 ? 1 : 0)}%`;
  }
  if (feature.role === "date") return new Date(Math.round(value) * 864e5).toISOString().slice(0, 10);
  // A schema reads "38%" as 0.38.
  const number = feature.unit === "%" ? 100 * value : value;
  const magnitude = Math.abs(number);
  const text = number.toLocaleString("en-US", {
    maximumSignificantDigits: (feature.digits ?? 4) - (magnitude < 1000 ? 1 : 0),
    notation: magnitude >= 1e15 || (magnitude > 0 && magnitude < 1e-4) ? "scientific" : "standard",
  });
  if (!feature.unit || feature.unit === "%") return text + (feature.unit ?? "");
  return /^\p{Sc}$/u.test(feature.unit) ? feature.unit + text : `${text} ${feature.unit}`;
}

// A trained feature's plane is the codebook, and another's is the mean of each unit's pool.
function getPlane(feature) {
  return (feature.unitValues ??= feature.plane ?? data.pools.map((pool) => feature.means[pool] ?? null));
}

// Returns one {feature, value, effect} per column: shown columns first, then by descending |effect|,
// which is in standard deviations. Of a column's categories, the one with the top `score` is kept.
function rankColumns(getValue, score) {
  const entries = new Map();
  for (const feature of data.features) {
    const value = getValue(feature);
    const effect = value !== null && feature.deviation ? (value - feature.overall) / feature.deviation : 0;
    const entry = { feature, value, effect };
    const previous = entries.get(feature.column);
    if (!previous || score(entry) > score(previous)) entries.set(feature.column, entry);
  }
  return [...entries.values()].sort(
    (a, b) => b.feature.isShown - a.feature.isShown || Math.abs(b.effect) - Math.abs(a.effect),
  );
}
