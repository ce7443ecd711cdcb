import matplotlib
import pytest
from matplotlib.figure import Figure

from mutatis import InputError
from mutatis.report import figures


def texts(axes):
    return [text.get_text() for text in axes.texts]


@pytest.mark.parametrize("name", ["classes", "tiny", "odd text", "reversal", "model"])
def test_every_figure_draws_on_the_given_axes(audited, name):
    figure = Figure()
    for draw, axes in zip(figures.__all__, figure.subplots(len(figures.__all__)), strict=True):
        assert getattr(figures, draw)(audited(name).findings, axes) is axes
        assert axes.has_data() or len(axes.texts) == 1


def test_bars_have_the_length_of_the_rates(audited):
    axes = figures.rates(audited("reversal").findings, Figure().subplots())
    lengths = [path.vertices[:, 0].max() for path in axes.collections[0].get_paths()]
    assert lengths == pytest.approx([0.42, 0.58])
    assert texts(axes) == ["F (500)", "42.0%", "M (500)", "58.0%"]


def test_carriers_add_up_to_the_gap_of_the_chosen_comparison(audited):
    findings = audited("score").findings
    axes = figures.carriers(findings, Figure().subplots(), group="Male")
    total = sum(path.vertices[1, 0] for path in axes.collections[0].get_paths())
    assert total == pytest.approx(findings.groups["Female"].mean - findings.groups["Male"].mean)


def test_an_unknown_group_is_named(audited):
    with pytest.raises(InputError, match=r"'Men'.*'Female', 'Male'"):
        figures.overlap(audited("score").findings, Figure().subplots(), versus="Men")


def test_the_report_ignores_and_keeps_the_users_matplotlib_settings(audited, saved):
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black", "axes.grid": True}):
        before = dict(dict.items(matplotlib.rcParams))
        page = audited("score").to_html()
        assert dict(dict.items(matplotlib.rcParams)) == before
    assert page == (saved("score") / "report.html").read_text("utf-8")
