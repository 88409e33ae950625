"""Regenerate docs/report.png from the README's commands. It needs Chromium and the test extra."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from somforge.cli import main

ROOT = Path(__file__).resolve().parents[1]

with TemporaryDirectory() as directory, sync_playwright() as playwright:
    table, som = str(ROOT / "examples" / "penguins.csv"), f"{directory}/map.npz"
    report, screenshot = Path(directory, "report.html"), Path(directory, "report.png")
    main(["train", table, "-o", som, "--label", "species", "--ignore", "year"])
    main(["report", som, table, "-o", str(report)])
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1360, "height": 1400})
    page.goto(report.as_uri())
    page.wait_for_selector("body[data-ready]")
    page.click("#clusters tr[data-cluster='1']")
    page.click("#plane-list button[title='flipper_length_mm']")
    page.mouse.move(0, 0)
    page.wait_for_timeout(1000)
    height = page.evaluate("document.getElementById('explorer').getBoundingClientRect().bottom")
    page.screenshot(path=screenshot, clip={"x": 0, "y": 0, "width": 1360, "height": height + 10})
    image = Image.open(screenshot).convert("RGB")
    image.save(ROOT / "docs" / "report.png", optimize=True)
