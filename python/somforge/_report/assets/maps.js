// The two Bokeh maps, which share one data source and so one selection, and the planes' thumbnails.

const MAX_TOOLTIP_COLUMNS = 10;
const THUMBNAIL_WIDTH = 240;
const BORDER_COLOR = "#1d2430";

const gridWidth = data.x.reduce((a, b) => Math.max(a, b)) + 1.3;
const gridHeight = data.y.at(-1) + 1.3;

// Bokeh's y axis points up, and row 0 is on top.
const unitSource = new Bokeh.ColumnDataSource({
  data: {
    x: data.x,
    y: data.y.map((y) => -y),
    xs: data.x.map((x) => data.vertices.map(([dx]) => x + dx)),
    ys: data.y.map((y) => data.vertices.map(([, dy]) => -y - dy)),
    overviewColor: units.map(() => data.colors.empty),
    planeColor: units.map(() => data.colors.empty),
  },
});
const outlineSource = new Bokeh.ColumnDataSource({ data: { x0: [], y0: [], x1: [], y1: [] } });

function setUnitColors(field, colors) {
  unitSource.data = { ...unitSource.data, [field]: colors };
}

// Draws the cell sides that belong to exactly one selected unit.
function outlineUnits(selected) {
  const sides = new Map();
  for (const unit of selected) {
    const [xs, ys] = [unitSource.data.xs[unit], unitSource.data.ys[unit]];
    xs.forEach((x0, index) => {
      const side = [x0, ys[index], xs.at(index - 1), ys.at(index - 1)];
      // Midpoints lie on a lattice whose rows are half a grid row apart.
      const key = `${Math.round(2 * (side[0] + side[2]))},${Math.round((side[1] + side[3]) / (data.y[data.cols] ?? 1))}`;
      if (!sides.delete(key)) sides.set(key, side);
    });
  }
  const [x0, y0, x1, y1] = [0, 1, 2, 3].map((index) => Array.from(sides.values(), (side) => side[index]));
  outlineSource.data = { x0, y0, x1, y1 };
}

// Bokeh shows this inside a shadow root, which the page's style sheet does not reach.
function createTooltip(unit, currentFeature) {
  const entries = rankColumns((feature) => getPlane(feature)[unit], (entry) => entry.value);
  const others = entries.map((entry) => entry.feature).filter((feature) => feature.column !== currentFeature.column);
  const label = data.labels?.names[data.labels.codes[unit]];
  const createLine = (name, value, style = "") =>
    createElement("div", { style: `display: flex; justify-content: space-between; gap: 14px; ${style}` },
      createElement("span", { style: "overflow: hidden; text-overflow: ellipsis; white-space: nowrap" }, name),
      createElement("span", { style: "white-space: nowrap" }, value));
  const createFeatureLine = (feature, style) =>
    createLine(feature.name, formatValue(feature, getPlane(feature)[unit]), style);
  const omittedCount = others.length - MAX_TOOLTIP_COLUMNS;
  return createElement("div", { className: "unit-tooltip", style: "max-width: 300px; font-size: 12px; color: #1d2430" },
    createElement("b", {}, `Unit ${unit}`),
    ` (row ${Math.floor(unit / data.cols)}, col ${unit % data.cols})`,
    createLine(`Cluster ${data.clusters[unit]}${label === undefined ? "" : `, label ${label}`}`,
      formatCount(data.hits[unit], "row"), "margin-bottom: 4px; border-bottom: 1px solid #e2e6ec"),
    createFeatureLine(currentFeature, "font-weight: bold"),
    ...others.slice(0, MAX_TOOLTIP_COLUMNS).map((feature) => createFeatureLine(feature)),
    omittedCount > 0 ? createLine(`${omittedCount} more, nearer to the table's mean`, "", "color: #626c7c") : "",
  );
}

function createMapFigure(isOverview, getCurrentFeature) {
  const figure = Bokeh.Plotting.figure({
    tools: "",
    sizing_mode: "stretch_both",
    match_aspect: true,
    x_range: new Bokeh.DataRange1d({ range_padding: 0.02 }),
    y_range: new Bokeh.DataRange1d({ range_padding: 0.02 }),
    x_axis_type: null,
    y_axis_type: null,
    min_border: 0,
    outline_line_color: null,
    toolbar_location: "right",
  });
  const color = { field: isOverview ? "overviewColor" : "planeColor" };
  const cells = figure.patches({ field: "xs" }, { field: "ys" }, {
    source: unitSource,
    fill_color: color,
    line_color: isOverview && units.length <= 1100 ? "#ffffff80" : color,
    line_width: 0.7,
  });
  cells.nonselection_glyph = cells.selection_glyph = cells.glyph;
  // A box or a lasso selects the units whose centers it contains.
  const centers = figure.scatter({ field: "x" }, { field: "y" }, { source: unitSource, size: 0, fill_color: null, line_color: null });
  const [x0, y0, x1, y1] = data.borders;
  const addSegments = (source, line_color, line_width) =>
    figure.segment(...["x0", "y0", "x1", "y1"].map((field) => ({ field })), { source, line_color, line_width, line_cap: "round" });
  const borderSource = new Bokeh.ColumnDataSource({ data: { x0, y0: y0.map((y) => -y), x1, y1: y1.map((y) => -y) } });
  if (!isOverview) addSegments(borderSource, "white", 3);
  addSegments(borderSource, BORDER_COLOR, 1.3);
  addSegments(outlineSource, "white", 5.5);
  addSegments(outlineSource, "#e8174b", 2.8);
  if (isOverview && data.colors.clusters.length > 1) {
    const [x, y] = [unitSource.data.x, unitSource.data.y].map((values) => data.numberedUnits.map((unit) => values[unit]));
    figure.scatter(x, y, { size: 21, fill_color: "#ffffffd9", line_color: null });
    figure.text(x, y, data.numberedUnits.map((unit) => String(data.clusters[unit])), {
      text_align: "center", text_baseline: "middle", text_color: BORDER_COLOR, text_font_size: "13px", text_font_style: "bold",
    });
  }
  const lasso = new Bokeh.LassoSelectTool({ renderers: [centers], continuous: false });
  const box = new Bokeh.BoxSelectTool({ renderers: [centers] });
  const tooltips = (_, { index }) => createTooltip(index, getCurrentFeature());
  figure.add_tools(
    box,
    lasso,
    new Bokeh.TapTool({ renderers: [cells], mode: "replace", visible: false }),
    new Bokeh.HoverTool({ renderers: [cells], tooltips, visible: false }),
    new Bokeh.BoxZoomTool({ match_aspect: true }),
    new Bokeh.ResetTool(),
    new Bokeh.SaveTool({ filename: "map" }),
  );
  figure.toolbar.setv({ logo: null, active_drag: box });
  return figure;
}

// Figures that share a data source must be the roots of one Bokeh document.
async function showMaps(overviewContainer, planeContainer, getCurrentFeature) {
  const containers = [overviewContainer, planeContainer];
  const bokehDocument = new Bokeh.Document();
  for (const container of containers) {
    // The factor leaves room for the toolbar.
    container.style.aspectRatio = 1.07 * Math.min(Math.max(gridWidth / gridHeight, 0.85), 2.2);
    bokehDocument.add_root(createMapFigure(container === overviewContainer, getCurrentFeature));
  }
  const isIdle = new Promise((resolve) => bokehDocument.idle.connect(resolve));
  await Bokeh.embed.add_document_standalone(bokehDocument, document.body, containers);
  await isIdle;
}

function createThumbnailCanvas() {
  const scale = THUMBNAIL_WIDTH / Math.max(gridWidth, gridHeight);
  return createElement("canvas", { width: Math.ceil(scale * gridWidth), height: Math.ceil(scale * gridHeight) });
}

function drawThumbnail(canvas, colors) {
  const context = canvas.getContext("2d");
  const scale = canvas.width / gridWidth;
  context.setTransform(scale, 0, 0, scale, 0.65 * scale, 0.65 * scale);
  // Cells overlap by a pixel, which hides the seams that antialiasing leaves.
  const size = 1 + 1.5 / scale;
  for (const unit of units) {
    context.beginPath();
    for (const [dx, dy] of data.vertices) context.lineTo(data.x[unit] + size * dx, data.y[unit] + size * dy);
    context.fillStyle = colors[unit];
    context.fill();
  }
  const [x0, y0, x1, y1] = data.borders;
  context.beginPath();
  x0.forEach((x, index) => {
    context.moveTo(x, y0[index]);
    context.lineTo(x1[index], y1[index]);
  });
  Object.assign(context, { strokeStyle: "white", lineWidth: 2 / scale, lineCap: "round" }).stroke();
}
