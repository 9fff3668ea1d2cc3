"""What an experiment found: tables, verdicts on the paper's claims, and figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy import stats

from orthoscribe.files import drafted


class Table(NamedTuple):
    """A titled table of results. None and NaN are shown as empty cells."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | int | float | None]]

    def markdown(self) -> str:
        """Return the table as Markdown under its heading, with aligned columns."""
        cells = [list(self.columns), *([_cell_text(value) for value in row] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = (" | ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)) for row in cells)
        return f"## {self.title}\n\n" + "\n".join(f"| {line} |" for line in lines)


def _cell_text(value: str | int | float | None) -> str:
    if isinstance(value, float):
        if np.isnan(value):
            return ""
        return f"{value:.3f}" if abs(value) >= 0.1 else f"{value:.3g}"
    return "" if value is None else str(value)


def _nan_as_none(value: str | int | float | None) -> str | int | float | None:
    return None if isinstance(value, float | np.floating) and np.isnan(value) else value


class Claim(NamedTuple):
    """A claim, its verdict ("held", "failed" or "unclear"), and the figures behind that."""

    claim: str
    verdict: str
    evidence: str

    @classmethod
    def that(cls, claim: str, held: Any, evidence: str) -> "Claim":
        """Return a claim that held or failed, by the truth of `held`."""
        return cls(claim, "held" if held else "failed", evidence)

    @classmethod
    def of_lead(cls, claim: str, leads: ArrayLike, measure: str) -> "Claim":
        """Judge the claim that paired differences average above 0. It is "unclear" if their interval spans 0."""
        mean, low, high = interval(leads)
        if low > 0:
            verdict = "held"
        elif high < 0:
            verdict = "failed"
        else:
            verdict = "unclear"
        return cls(claim, verdict, f"{measure} by {mean:+.4f} (95%: {low:+.4f} to {high:+.4f})")


def interval(values: ArrayLike) -> tuple[float, float, float]:
    """Return the mean and the ends of its 95% interval, which are infinite for a single value."""
    sample = np.ravel(values)
    reach = stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample) if len(sample) > 1 else np.inf
    return float(sample.mean()), float(sample.mean() - reach), float(sample.mean() + reach)


@dataclass
class ExperimentReport:
    """All that one experiment found. `method` says in prose how it was run."""

    title: str
    method: str
    tables: list[Table]
    claims: list[Claim]
    figure: Figure
    notes: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        """Return the report as Markdown, without its figure."""
        tables = [*self.tables, Table("Claims", ("Claim", "Here", "Evidence"), self.claims)]
        return (
            "\n\n".join([f"# {self.title}", self.method, *self.notes, *(table.markdown() for table in tables)]) + "\n"
        )

    def as_json(self) -> dict[str, Any]:
        """Return the report as plain values for JSON, with None for NaN and without its figure."""
        tables = {
            table.title: [
                {name: _nan_as_none(value) for name, value in zip(table.columns, row, strict=True)}
                for row in table.rows
            ]
            for table in self.tables
        }
        claims = [claim._asdict() for claim in self.claims]
        return {"title": self.title, "method": self.method, "notes": self.notes, "tables": tables, "claims": claims}

    def write(self, text: Path, picture: Path) -> None:
        """Write the report as Markdown and its figure as a PNG, which must be in the same folder."""
        with drafted(picture) as draft:
            self.figure.savefig(draft, format="png", dpi=110)
        with drafted(text) as draft:
            draft.write_text(f"{self.markdown()}\n![The figure]({picture.name})\n", "utf-8")
