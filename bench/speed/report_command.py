"""Time `somforge report` and the loading of its page in Chromium, and give the page's size."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, sync_playwright

from bench.common import datasets
from bench.common.programs import run_python
from bench.common.timing import measure_best_time

# name: (file in the data directory, options of `somforge train`)
TABLES = {
    "telco": ("telco_churn.csv", ["--label", "Churn"]),
    "kola": ("kola_chorizon.csv", ["--ignore", "*ID,XCOO,YCOO,ELEV,*COUN,*ASP,TOPC,LITO"]),
    "cytof": (None, []),
    "noise": (None, []),
}


def write_table(name: str, path: Path) -> None:
    if file_name := TABLES[name][0]:
        shutil.copy(datasets.REAL_DATA_DIRECTORY / file_name, path)
        return
    generator = np.random.default_rng(0)
    X = generator.normal(size=(3000, 8)) if name == "noise" else datasets.load_dataset(name).X
    pd.DataFrame(X.astype(float).round(3)).add_prefix("x").to_csv(path, index=False)


def load_page(browser: Browser, path: Path) -> None:
    """Open the page with empty caches, and wait until both maps are drawn."""
    with browser.new_page(viewport={"width": 1400, "height": 1100}) as page:
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        run_command = partial(run_python, directory, "-m", "somforge")
        path = Path(directory, "report.html")
        for name, (_, options) in TABLES.items():
            write_table(name, Path(directory, "table.csv"))
            run_command("train", "table.csv", "-o", "map.npz", *options)
            write = partial(run_command, "report", "map.npz", "table.csv", "-o", path.name)
            write_seconds = measure_best_time(write, 1.5)
            load_seconds = measure_best_time(partial(load_page, browser, path), 1.5)
            size = path.stat().st_size / 1e6
            print(f"| {name} | {write_seconds:.1f} | {size:.1f} | {load_seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
