// Connects the controls to the maps, the profile and the rows.

let currentFeature;
const views = createViews();
const viewButtons = new Map();
const planeButtons = new Map();

function setPressedButton(buttons, pressedKey) {
  for (const [key, button] of buttons) button.setAttribute("aria-pressed", key === pressedKey);
}

function showView(name) {
  setUnitColors("overviewColor", views.get(name).colors);
  getElement("overview-legend").replaceChildren(...views.get(name).createLegend());
  setPressedButton(viewButtons, name);
}

function showPlane(feature) {
  const scale = createPlaneScale(feature);
  currentFeature = feature;
  setUnitColors("planeColor", scale.colors);
  getElement("plane-name").textContent = feature.name;
  getElement("plane-legend").replaceChildren(...scale.createLegend());
  setPressedButton(planeButtons, feature);
}

function showSelection() {
  const selected = Array.from(unitSource.selected.indices);
  const cluster = findSelectedCluster(selected);
  outlineUnits(selected);
  showProfile(selected, cluster, showPlane);
  if (data.rows) showRows(selected);
  for (const row of document.querySelectorAll("tr[data-cluster]")) {
    row.classList.toggle("selected", Number(row.dataset.cluster) === cluster);
  }
}

function handleSelectionClick(event) {
  const { cluster, unit } = event.target.closest("[data-cluster], [data-unit]")?.dataset ?? {};
  if (cluster === undefined && unit === undefined) return;
  const clicked = unit === undefined ? units.filter((other) => data.clusters[other] === Number(cluster)) : [Number(unit)];
  unitSource.selected.indices = event.shiftKey ? [...new Set([...unitSource.selected.indices, ...clicked])] : clicked;
  getElement("selection").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

function filterPlanes() {
  const words = getElement("plane-search").value.toLowerCase().split(/\s+/);
  for (const [feature, button] of planeButtons) {
    button.hidden = !words.every((word) => feature.name.toLowerCase().includes(word));
  }
}

// A thumbnail is drawn when it first becomes visible, so loading does not slow with the column count.
function createPlaneList() {
  const features = new Map();
  const observer = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      drawThumbnail(target, createPlaneScale(features.get(target)).colors);
    }
  });
  for (const feature of [...data.features].sort((a, b) => b.isShown - a.isShown)) {
    const canvas = createThumbnailCanvas();
    const properties = { title: feature.name, onclick: () => showPlane(feature) };
    const caption = createElement("span", {}, ...splitName(feature));
    planeButtons.set(feature, createElement("button", properties, canvas, caption));
    features.set(canvas, feature);
    observer.observe(canvas);
    getElement("plane-list").append(planeButtons.get(feature));
  }
}

Bokeh.set_log_level("warn");
for (const name of views.keys()) viewButtons.set(name, createElement("button", { onclick: () => showView(name) }, name));
getElement("views").append(...viewButtons.values());
createPlaneList();
showView(views.keys().next().value);
showPlane(data.features[data.initialFeature]);
showSelection();

unitSource.selected.properties.indices.change.connect(showSelection);
document.addEventListener("click", handleSelectionClick);
getElement("clear-selection").onclick = () => (unitSource.selected.indices = []);
getElement("plane-search").oninput = filterPlanes;
getElement("plane-search").onkeydown = (event) => {
  if (event.key === "Enter") getElement("plane-list").querySelector("button:not([hidden])")?.click();
};

await showMaps(getElement("overview-map"), getElement("plane-map"), () => currentFeature);
document.body.dataset.ready = "true";
