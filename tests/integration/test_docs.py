"""The Python examples of each page run, in order, in a directory with only examples/."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CODE_BLOCK_PATTERN = re.compile(r"^ *```python\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def extract_script(text):
    """Join the code blocks, preserving line numbers so that tracebacks refer to the page."""
    script = ""
    for block in CODE_BLOCK_PATTERN.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n"))
        script += textwrap.dedent(block[1])
    return script


PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
SCRIPTS = {
    page.name: s for page in PAGES if (s := extract_script(page.read_text(encoding="utf-8")))
}


def test_extract_script_preserves_line_numbers():
    page = "# Title\n```python\na = 1\n```\n```sh\nls\n```\n- item\n  ```python\n  b = a\n  ```\n"
    assert extract_script(page) == "\n\na = 1\n" + "\n" * 6 + "b = a\n"
    assert "README.md" in SCRIPTS


@pytest.mark.parametrize("page", SCRIPTS)
def test_docs_code_blocks_run(page, tmp_path):
    script, working_directory = tmp_path / f"{page}.py", tmp_path / "work"
    script.write_text(SCRIPTS[page], encoding="utf-8")
    shutil.copytree(ROOT / "examples", working_directory / "examples")
    environment = os.environ | {"MPLBACKEND": "agg"}
    result = subprocess.run(
        [sys.executable, script],
        cwd=working_directory,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
