"""Opens a page in Chromium."""

import subprocess
from html.parser import HTMLParser

from builders import write_file


class Document(HTMLParser):
    """The page as the browser has built it: its tags, and the rows of its tables."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.rows, self.text, self.in_cell = set(), [], "", False
        self.feed(text)

    def handle_starttag(self, tag, _attributes):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in ["td", "th"]:
            self.rows[-1].append("")
        self.in_cell = tag in ["td", "th"] or (self.in_cell and tag != "small")

    def handle_endtag(self, tag):
        self.in_cell = self.in_cell and tag not in ["td", "th"]

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.rows[-1][-1] += data


def render_in_browser(html, directory):
    page = write_file(directory / "page.html", html)
    # The sandbox refuses root, and the page is our own.
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    command = [
        "chromium",
        *flags,
        f"--user-data-dir={directory}/profile",
        "--dump-dom",
        page.as_uri(),
    ]
    return Document(subprocess.run(command, capture_output=True, text=True, timeout=120).stdout)
