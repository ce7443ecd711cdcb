"""report.html: everything about groups, and no individual's row."""

from collections.abc import Callable
from functools import partial
from typing import Any

from markupsafe import Markup

from mutatis import __version__, formats
from mutatis.findings import Comparison, Findings
from mutatis.report import figures, ranking, summary
from mutatis.report.pages import render
from mutatis.report.source import Source
from mutatis.report.svg import inline_svg
from mutatis.report.wording import Wording, columns_by_use

_MOST_IN_DETAIL = 4


def report_page(findings: Findings, source: Source) -> str:
    def figure(draw: Callable[..., Any], description: str, of: Comparison | None = None) -> Markup:
        names = {"group": of.group, "versus": of.versus} if of else {}
        return inline_svg(partial(draw, findings, **names), formats.printable(description))

    words = Wording(findings)
    return render(
        "report.html",
        findings=findings,
        outcome=findings.outcome,
        words=words,
        units=words.units,
        show=formats,
        ranking=ranking,
        leading=ranking.leading(findings, _MOST_IN_DETAIL),
        figures=figures,
        figure=figure,
        columns=columns_by_use(findings.columns),
        settings=summary.settings_as_text(findings),
        source=source,
        version=__version__,
    )
