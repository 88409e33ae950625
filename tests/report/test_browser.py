"""The report in headless Chromium."""

import numpy as np
import pandas as pd
import pytest

import somforge as sf

# The page coordinates of a unit's center, on the map in the element with the given ID.
LOCATE_UNIT = """([id, x, y]) => {
  const view = Bokeh.index.roots.find((root) => document.getElementById(id).contains(root.el));
  const box = view.canvas_view.el.getBoundingClientRect();
  return [box.left + view.frame.x_scale.compute(x), box.top + view.frame.y_scale.compute(-y)];
}"""
GET_PLANE_COLORS = "Bokeh.index.roots[0].model.renderers[0].data_source.data.planeColor"
MARKUP = [
    "</script><script>console.error('run')</script>",
    '"><img src=x onerror=console.error(1)>',
    "$$\\cost$$ @{x} $index {{7*7}} ${1}",
    "<!-- a&amp;b 密度 __proto__",
]


@pytest.fixture
def open_report(browser, tmp_path):
    """Write a report and load it. On teardown, require no error, warning or request."""
    page, problems = browser.new_page(viewport={"width": 1400, "height": 1300}), []
    path = tmp_path / "report.html"
    page.set_default_timeout(20_000)
    page.on("pageerror", problems.append)
    page.on("console", lambda m: m.type in ("error", "warning") and problems.append(m.text))
    page.on("request", lambda r: r.url == path.as_uri() or problems.append(r.url))

    def open_report(som, frame, **options):
        sf.write_report(som, frame, path, **options)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    page.close()
    assert problems == []


def locate_unit(page, som, unit, map_id="overview-map"):
    return page.evaluate(LOCATE_UNIT, [map_id, *som.grid.positions[unit].tolist()])


def hover_unit(page, som, unit, map_id="overview-map"):
    page.mouse.move(*locate_unit(page, som, unit, map_id), steps=2)
    return page.locator(".unit-tooltip:visible", has_text=f"Unit {unit} ").inner_text()


def wait_for_selection(page, heading):
    page.locator("#selection-name", has_text=heading).wait_for()


def read_profile(page):
    rows = page.locator("#profile tbody tr").evaluate_all(
        "rows => rows.map((row) => Array.from(row.cells, (cell) => cell.textContent))"
    )
    return {name: (selected, overall) for name, _, selected, overall in rows}


def test_report_hover_selection_and_planes_match_python(open_report, customer_map, customers):
    som = customer_map
    page = open_report(som, customers, n_clusters=3, show="churn")
    winners, clusters = som.predict(customers), som.predict_clusters(customers, 3)

    unit = int(som.hits(customers).argmax())
    tooltip = hover_unit(page, som, unit, "plane-map").split()
    assert f"{(winners == unit).sum()}" == tooltip[tooltip.index("rows") - 1]
    assert float(tooltip[tooltip.index("age") + 1]) == pytest.approx(
        som.codebook[unit, 0], abs=0.06
    )

    page.mouse.click(*locate_unit(page, som, unit))
    wait_for_selection(page, f"Unit {unit}: {(winners == unit).sum()} rows")

    # A box around the first two rows of the grid.
    (left, top), (right, bottom) = (locate_unit(page, som, corner) for corner in (0, 13))
    page.mouse.move(left - 8, top - 8)
    page.mouse.down()
    page.mouse.move(right + 8, bottom + 8, steps=3)
    page.mouse.up()
    wait_for_selection(page, f"{(winners < 14).sum()} rows")

    for cluster in range(3):
        page.click(f"#clusters tr[data-cluster='{cluster}']")
        members, profile = customers[clusters == cluster], read_profile(page)
        wait_for_selection(page, f"Cluster {cluster}: {len(members)} rows")
        expected = members["age"].mean(), customers["age"].mean()
        assert tuple(map(float, profile["age"])) == pytest.approx(expected, abs=0.06)
        churn = next(rates for name, rates in profile.items() if name.startswith("churn"))
        assert float(churn[0][:-1]) == pytest.approx(100 * members.churn.eq("yes").mean(), abs=0.51)
    page.click("#clear-selection")
    wait_for_selection(page, "Profile")

    page.fill("#plane-search", "PLAN")
    assert page.locator("#plane-list button:visible").count() == 3
    for name, values in [("spend", som.codebook[:, 1]), ("age", som.codebook[:, 0])]:
        page.fill("#plane-search", name)
        page.click("#plane-list button:visible")
        assert page.inner_text("#plane-name") == name
        colors = page.evaluate(GET_PLANE_COLORS)
        assert (colors[values.argmin()], colors[values.argmax()]) == ("#440154", "#FDE724")
    page.click("#views button:text('U-matrix')")
    assert "ridges" in page.inner_text("#overview-legend")


def test_report_formats_units_and_dates_as_python_does(open_report):
    days = np.arange(60) % 2 * 10
    frame = pd.DataFrame(
        {
            "discount": [f"{20 + day}%" for day in days],
            "price": [f"${100 + day}" for day in days],
            "start": pd.Timestamp("2024-03-01") + pd.to_timedelta(days, "D"),
        }
    )
    page = open_report(sf.train(frame, sf.Grid(1, 2), schema="auto"), frame, n_clusters=2)
    expected = {"discount": "25%", "price": "$105", "start": "2024-03-06"}
    assert {name: overall for name, (_, overall) in read_profile(page).items()} == expected
    assert all(f"({text})" in page.inner_text("#clusters") for text in expected.values())


def test_report_markup_stays_text_and_rows_download(open_report):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 2)).round(3), columns=MARKUP[:2])
    frame[MARKUP[2]] = np.resize(MARKUP, 120)
    frame[MARKUP[3]] = np.resize(["=1+1", 'a,"b"\nc', MARKUP[1]], 120)
    som = sf.train(frame, sf.Grid(4, 4, "rect"), schema=sf.Schema.infer(frame, ignore=MARKUP[3:]))
    som = som.with_labels(frame, frame[MARKUP[2]])
    options = {"n_clusters": 4, "show": MARKUP[3], "include_rows": True, "title": MARKUP[0]}
    page = open_report(som, frame, **options)

    assert page.title() == page.inner_text("h1") == MARKUP[0]
    assert all(name in page.inner_text("#columns") for name in MARKUP)
    page.click("#views button:text('Labels')")
    assert all(label in page.inner_text("#overview-legend") for label in som.labels.compressed())
    for name in som.feature_names:
        page.fill("#plane-search", name)
        page.get_by_title(name, exact=True).and_(page.locator("button")).click()
        assert page.inner_text("#plane-name") == name
    page.evaluate("scrollTo(0, 0)")
    assert all(name in hover_unit(page, som, 5) for name in MARKUP[:3])

    page.click("#clusters tr[data-cluster='1']")
    with page.expect_download() as download:
        page.click("#download-rows")
    rows, expected = pd.read_csv(download.value.path()), frame[som.predict_clusters(frame, 4) == 1]
    assert rows["row_number"].tolist() == expected.index.tolist()
    assert rows["unit"].tolist() == som.predict(expected).tolist()
    assert rows[MARKUP].values.tolist() == expected.replace("=1+1", "'=1+1").values.tolist()
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 4
