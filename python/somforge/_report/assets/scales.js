// Color scales. Each has the color of every unit, and the elements of its legend.

// Returns the extremes, except for up to 1% of the units at each end that are beyond Tukey's outer
// fences. One far unit would otherwise hide the differences among the rest.
function computeColorRange(sorted, isClipped) {
  const getQuantile = (probability) => sorted[Math.round(probability * (sorted.length - 1))];
  const [low, first, lower, upper, last, high] = [0, 0.01, 0.25, 0.75, 0.99, 1].map(getQuantile);
  const margin = isClipped && last > first ? 3 * (upper - lower) : Infinity;
  return [Math.min(first, Math.max(low, lower - margin)), Math.max(last, Math.min(high, upper + margin))];
}

function createContinuousScale(feature, values, palette, note) {
  const offset = feature.logOffset ?? null;
  const isLog = offset !== null && values.every((value) => value === null || value + offset > 0);
  const transform = (value) => (isLog ? Math.log(value + offset) : value);
  const sorted = Float64Array.from(values.filter((value) => value !== null), transform).sort();
  const [low, high] = computeColorRange(sorted, !isLog && !isFraction(feature));
  const getColor = (fraction) => palette[Math.round(Math.min(Math.max(fraction, 0), 1) * (palette.length - 1))];
  const formatTick = (position) => formatValue(feature, isLog ? Math.exp(position) - offset : position);

  function createLegend() {
    if (!sorted.length) return ["No values."];
    const gradient = createElement("div", { className: "gradient" });
    const stops = Array.from({ length: 17 }, (_, index) => getColor(index / 16));
    gradient.style.background = `linear-gradient(to right, ${stops})`;
    const ticks = [
      (sorted[0] < low ? "\u2264 " : "") + formatTick(low),
      formatTick((low + high) / 2),
      (sorted.at(-1) > high ? "\u2265 " : "") + formatTick(high),
    ].map((text) => createElement("span", {}, text));
    return [gradient, createElement("div", { className: "ticks" }, ...ticks), note + (isLog ? " Log scale." : "")];
  }

  const colors = values.map((value) =>
    value === null ? data.colors.empty : getColor((transform(value) - low) / (high - low || 1)),
  );
  return { colors, createLegend };
}

function createCategoricalScale(codes, names, palette, note) {
  function createKey(name, index) {
    const swatch = createElement("span");
    swatch.style.background = palette[index];
    return createElement("span", { className: "key" }, swatch, name);
  }
  return {
    colors: codes.map((code) => palette[code] ?? data.colors.empty),
    createLegend: () => [createElement("div", {}, ...names.map(createKey)), note],
  };
}

function createPlaneScale(feature) {
  const note = feature.plane
    ? `Each unit's ${isFraction(feature) ? "share" : "value"}.`
    : "The mean of each unit's rows, in a column that the map was not trained on. Gray units have none.";
  return createContinuousScale(feature, getPlane(feature), data.colors[feature.plane ? "planes" : "shown"], note);
}

// Returns the scales of the overview map, by name.
function createViews() {
  const { colors, labels } = data;
  const hits = data.hits.map((count) => count || null);
  const views = new Map([
    ["Clusters", createCategoricalScale(data.clusters, [], colors.clusters,
      "Point at a unit for its values. Click or drag to select units, and hold Shift to add more.")],
    ["U-matrix", createContinuousScale({}, data.umatrix, colors.umatrix,
      "Distance to the adjacent units. Dark ridges separate groups of similar rows.")],
    ["Hits", createContinuousScale({}, hits, colors.hits, "Rows per unit. Gray units have none.")],
  ]);
  if (colors.clusters.length === 1) views.delete("Clusters");
  if (labels) {
    views.set("Labels", createCategoricalScale(labels.codes, labels.names, labels.colors,
      "The most frequent label in each unit. Gray units have none."));
  }
  return views;
}
