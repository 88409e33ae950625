// The profile of the selected units against the whole table.

const MAX_PROFILE_COLUMNS = 200;
const MAX_EFFECT = 2; // Standard deviations at the end of a bar.

// Returns the cluster that consists of exactly the units in `selected`, or null.
function findSelectedCluster(selected) {
  const cluster = data.clusters[selected[0]];
  const size = data.clusters.filter((other) => other === cluster).length;
  return selected.length && size === selected.length && selected.every((unit) => data.clusters[unit] === cluster)
    ? cluster
    : null;
}

// Averages the means of the units' pools, weighted by each unit's share of its pool's values.
function computeSelectionMean(feature, selected) {
  let [total, weight] = [0, 0];
  for (const unit of selected) {
    const pool = data.pools[unit];
    if (pool < 0 || feature.means[pool] === null) continue;
    const count = data.hits[unit] * (feature.counts ? feature.counts[pool] / data.poolSizes[pool] : 1);
    total += count * feature.means[pool];
    weight += count;
  }
  return weight ? total / weight : null;
}

function createProfileRow({ feature, value, effect }, onClick) {
  const bar = createElement("div");
  const width = (50 * Math.min(Math.abs(effect), MAX_EFFECT)) / MAX_EFFECT;
  bar.style.cssText = `width: ${width}%; left: ${effect < 0 ? 50 - width : 50}%; background: var(--${effect < 0 ? "low" : "high"})`;
  return createElement("tr", { onclick: () => onClick(feature) },
    createElement("td", {}, createElement(feature.isShown ? "b" : "span", {}, ...splitName(feature))),
    createElement("td", { title: `${effect.toFixed(2)} standard deviations` },
      createElement("div", { className: "difference" }, bar)),
    ...[value, feature.overall].map((mean) => formatValue(feature, mean)).map((text) => createElement("td", {}, text)),
  );
}

function showProfile(selected, cluster, onFeatureClick) {
  const rowCount = sumValues(selected.map((unit) => data.hits[unit]));
  const share = formatValue({ role: "boolean" }, rowCount / sumValues(data.hits));
  const name = cluster !== null ? `Cluster ${cluster}` : selected.length === 1 ? `Unit ${selected[0]}` : formatCount(selected.length, "unit");
  getElement("selection-name").textContent = selected.length ? `${name}: ${formatCount(rowCount, "row")} (${share})` : "Profile";
  getElement("selection-note").textContent = selected.length
    ? "A full bar is 2 standard deviations from the whole table."
    : "Click or drag on a map to compare those units' rows with the whole table.";
  getElement("clear-selection").hidden = !selected.length;

  function getMean(feature) {
    if (!selected.length) return null;
    return cluster !== null && feature.clusterMeans ? feature.clusterMeans[cluster] : computeSelectionMean(feature, selected);
  }
  // A shown column with two categories always gives the rate of the rarer one.
  const isRate = ({ column, isShown }) => isShown && data.features.filter((other) => other.column === column).length === 2;
  const scoreCategory = ({ feature, effect }) => (isRate(feature) ? -feature.overall : rowCount ? effect : feature.overall);
  const entries = rankColumns(getMean, scoreCategory).slice(0, MAX_PROFILE_COLUMNS);
  const headings = ["Column", "", "Selected", "All"].map((text) => createElement("th", {}, text));
  getElement("profile").replaceChildren(
    createElement("thead", {}, createElement("tr", {}, ...headings)),
    createElement("tbody", {}, ...entries.map((entry) => createProfileRow(entry, onFeatureClick))),
  );
}
