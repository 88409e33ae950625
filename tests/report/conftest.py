"""A table of customers, and headless Chromium."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

import somforge as sf


@pytest.fixture(scope="session")
def customers():
    """Three well-separated groups that differ in churn. Row 7 is an outlier in spend."""
    rng = np.random.default_rng(0)
    group = np.arange(600) % 3
    frame = pd.DataFrame(
        {
            "customer_id": [f"C-{7919 * index:07d}" for index in range(600)],
            "age": rng.normal(25 + 20 * group, 2),
            "spend": rng.normal(np.take([900, 300, 600], group), 25),
            "plan": np.take(["basic", "family", "premium"], group),
            "churn": np.where(rng.random(600) < np.take([0.6, 0.1, 0.3], group), "yes", "no"),
        }
    )
    frame.loc[7, "spend"] = 2000
    frame.loc[10:100:4, "age"] = np.nan
    return frame


@pytest.fixture(scope="session")
def customer_map(customers):
    schema = sf.Schema.infer(customers, ignore=["churn"], auto_log=False)
    return sf.train(customers, sf.Grid(5, 7), schema=schema)


@pytest.fixture(scope="module")
def browser():
    if (executable := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        reason = "Chromium is not installed; on Debian, run apt-get install chromium"
        if os.environ.get("CI") == "true":
            pytest.fail(reason)
        pytest.skip(reason)
    from playwright.sync_api import sync_playwright

    # Playwright's event loop would disturb later tests that start their own, hence module scope.
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=executable))
        browser.close()
