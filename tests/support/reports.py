"""Reading of a report without a browser."""

import json
import re
from html import unescape
from pathlib import Path


class Report:
    def __init__(self, path):
        self.html = Path(path).read_text("utf-8")
        self.body, _, scripts = self.html.partition(
            '<script id="report-data" type="application/json">'
        )
        self.data = json.loads(scripts.partition("</script>")[0])

    def get_text(self, element_id):
        """Return the words from the element's start tag to the end of its table or section."""
        pattern = rf'id="{element_id}"[^>]*>(.*?)</(?:table|section)>'
        markup = re.search(pattern, self.body, re.DOTALL)[1]
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())
