"""Reads a report's page as a browser would, and holds it to what every page promises."""
import re
from html.parser import HTMLParser

TAGS = set("html head meta title style body h1 h2 p div b pre table thead tr th td i figure "
           "figcaption span svg path small text rect ol li".split())
ATTRIBUTES = set("lang charset http-equiv content name class style viewbox role aria-label d x y "
                 "width height text-anchor".split())


class Page(HTMLParser):
    """`text` is all that it says, and `rows` the cells of its tables."""

    def __init__(self, source):
        super().__init__()
        self.open, self.text, self.rows, self.charts = [], "", [], []
        self.feed(source)
        self.text = re.sub(r"\s+", " ", self.text)
        assert not self.open and source.endswith("</html>\n")
        assert "url(" not in source.split("</style>")[0] and len(source.encode()) < 300_000

    def handle_starttag(self, tag, attrs):
        assert tag in TAGS and {name for name, _ in attrs} <= ATTRIBUTES, (tag, attrs)
        self.open += [tag] * (tag != "meta")
        self.charts += [value for name, value in attrs if name == "aria-label"]
        if tag == "tr":
            self.rows.append([])

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        if self.open[-1:] == ["td"]:
            self.rows[-1].append(data)
        if "style" not in self.open:
            self.text += " " + data

    def row(self, name):
        (row,) = [row for row in self.rows if row[:1] == [name]]
        return row[1:]
