"""Reads Prometheus's text format strictly. Values are exact."""

import re
from decimal import Decimal
from urllib.parse import unquote

from support import SECOND

NAME = r"[a-z_]+"
LABEL = rf'({NAME})="((?:[^"\\\x00-\x1f]|\\["\\])+)"'
SAMPLE = re.compile(rf"cpuwhy_({NAME})(?:{{((?:{LABEL},?)+)}})? (\d+(?:\.\d+)?)")


class Metrics:
    """One result. Names lack their prefix."""

    def __init__(self, text):
        assert text.endswith("\n")
        self.types, self.samples = {}, {}
        for line in text[:-1].split("\n"):
            if heading := re.fullmatch(rf"# (HELP|TYPE) cpuwhy_({NAME}) (.+)", line):
                kind, family, rest = heading.groups()
                assert family not in self.types
                if kind == "TYPE":
                    assert (rest == "counter") == family.endswith("_total")
                    self.types[family] = rest
                continue
            name, labels, *_, value = SAMPLE.fullmatch(line).groups()
            assert family in (name, re.sub("_(bucket|sum|count)$", "", name))
            pairs = [(key, self.unescape(value)) for key, value in re.findall(LABEL, labels or "")]
            assert (name, *pairs) not in self.samples
            self.samples[name, *pairs] = Decimal(value)

    @staticmethod
    def unescape(text):
        return unquote(re.sub(r"\\(.)", r"\1", text), errors="surrogateescape")

    def by(self, label, name, **labels):
        """The samples that have these labels, by their value of another."""
        rows = [(dict(key[1:]), value) for key, value in self.samples.items() if key[0] == name]
        wanted = {(key, str(value)) for key, value in labels.items()}
        rows = [(row.get(label), value) for row, value in rows if wanted <= row.items()]
        assert len(dict(rows)) == len(rows)
        return dict(rows)

    def value(self, name, **labels):
        return self.by(None, name, **labels)[None]

    def terms(self, name, **labels):
        """As a row of the ledger has them."""
        states = self.by("state", name, **labels)
        return {f"{state}_ns": seconds * SECOND for state, seconds in states.items()}

    def findings(self):
        active = [key for key, on in self.samples.items() if key[0] == "finding_active" and on]
        return {(id, severity) for _, (_, id), (_, severity) in active}


def parse_series(text):
    """The results of a stream, in which no counter falls, even after a time away."""
    results = [Metrics(part.rstrip("\n") + "\n") for part in text.split("\n\n")]
    latest = {}
    for result in results:
        for key, value in result.samples.items():
            assert result.types.get(key[0]) == "gauge" or value >= latest.get(key, 0), key
            latest[key] = value
    return results
