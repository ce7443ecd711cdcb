import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pyarrow import parquet

import mutatis
from mutatis.auditing import sampling
from mutatis.cli import main
from mutatis.demo import loan_table
from mutatis.files import folders, read_table

SCORE = {"group": "sex", "outcome": "score", "threshold": 600, "id": "applicant"}
COMMAND = "--group sex --outcome score --threshold 600 --id applicant --out"


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(folders, "PART_CELLS", 4000)


def write(table, folder, files=3):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(table)), files)):
        table.iloc[rows].to_parquet(folder / f"{number:03}.parquet", index=False)
    return folder


def by_id(result):
    people = result.people.sort_values(["applicant", "versus"], ignore_index=True)
    return people.drop(columns=["row", "file", "file_row"])


def scorer(table):
    return table["income"].fillna(0) / 100 + 40 * (table["sex"] == "Male")


def variants(table):
    rng = np.random.default_rng(0)
    noisy = table.score + rng.normal(0, 100, len(table))
    rest = {"id": "applicant", "ignore": "score"}
    return {
        "score": (table.assign(repaid=noisy > 600), SCORE | {"truth": "repaid"}),
        "amount": (
            table.assign(w=rng.integers(0, 3, len(table))),
            SCORE | {"threshold": None, "weights": "w"},
        ),
        "held": (table, SCORE | {"hold": "contract"}),
        "decision": (table.assign(y=table.score > 600), rest | {"group": "sex", "outcome": "y"}),
        "chance": (table.assign(y=noisy > 600), rest | {"group": "sex", "outcome": "y"}),
        "classes": (
            table.assign(y=pd.qcut(noisy, 3, list("abc")).astype(str)),
            rest | {"group": "sex", "outcome": "y"},
        ),
        "model": (table, rest | {"group": "sex", "model": scorer, "threshold": 450}),
        "bands": (
            table,
            rest | {"group": "age", "cuts": {"age": [35, 50]}, "model": scorer, "threshold": 450},
        ),
    }


@pytest.mark.parametrize("case", list(variants(loan_table(10))))
def test_a_folder_that_fits_in_the_sample_gives_the_tables_own_audit(case, loans, tmp_path):
    table, roles = variants(loans)[case]
    table = table.copy()
    table.loc[:6, "sex"] = None
    table = table.sort_values("sex", ignore_index=True)
    found = mutatis.audit(write(table, tmp_path / "in"), **roles)
    expected = mutatis.audit(table, **roles)
    shared = [name for name in found.people if name in expected.people]
    pd.testing.assert_frame_equal(
        *(r.people[shared].fillna({"withheld": ""}) for r in (found, expected)), check_dtype=False
    )
    summaries = [json.dumps(r.to_dict(), indent=0) for r in (found, expected)]
    ours, theirs = (json.loads(s, parse_float=lambda v: round(float(v), 7)) for s in summaries)
    for comparison in theirs["comparisons"]:
        comparison["refused_with_similar_file"] = None
    assert ours == theirs


def test_a_sampled_folder_is_right_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 2000)
    monkeypatch.setattr(folders, "PART_CELLS", 30_000)
    table = loan_table(9000)
    mixed = mutatis.audit(write(table, tmp_path / "mixed", 2), **SCORE)
    ordered = mutatis.audit(write(table.sort_values(["sex", "score"]), tmp_path / "s", 40), **SCORE)
    pd.testing.assert_frame_equal(by_id(mixed), by_id(ordered))
    assert mixed.to_dict() == ordered.to_dict()

    whole = mutatis.audit(table, **SCORE)
    assert 1990 < mixed.findings.shortcuts.sample <= 2000
    assert "a sample of" in " ".join(str(mixed).split())
    assert mixed.findings.groups == whole.findings.groups
    assert mixed.findings.rate_tables == whole.findings.rate_tables
    for own, exact in zip(mixed.findings.comparisons, whole.findings.comparisons, strict=True):
        assert own.would_gain - own.would_lose == exact.would_gain - exact.would_lose
        parts = own.attribution
        total = parts.direct + sum(parts.features.values()) + parts.unexplained
        assert total == pytest.approx(exact.gap.value)
    assert (mixed.people.flip == whole.people.flip).mean() > 0.97


def test_the_sample_keeps_small_cells_whole_and_equal_rows_in_proportion(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 900)
    cells = np.repeat([0, 1], [50_000, 40])
    hashes = np.random.default_rng(0).choice(3, len(cells), p=[0.7, 0.2, 0.1]).astype(np.uint64)
    rows, factors = sampling.draw_sample(cells, hashes, 0)
    assert len(set(rows)) == len(rows) and (cells[rows] == 1).sum() == 40
    np.testing.assert_allclose(np.bincount(cells[rows], factors), [50_000, 40])
    np.testing.assert_allclose(np.bincount(hashes[rows], factors), np.bincount(hashes), atol=60)


def test_files_read_as_one_table_would(loans, tmp_path):
    """Spellings, gaps and column orders that differ from file to file."""
    table = loans[["applicant", "sex", "age", "income"]].sort_values("sex", ignore_index=True)
    table.loc[800:, "sex"] = "MALE"
    table["age"] = table.age.astype("Int64").mask(table.index > 890)
    table["open"] = table.index % 2 == 0
    folder = write(table, tmp_path / "a [b] *'")
    pd.read_parquet(folder / "001.parquet").iloc[:, ::-1].to_parquet(folder / "001.parquet")
    (folder / "_SUCCESS").touch()
    table.to_parquet(tmp_path / "one.parquet")
    opened, expected = folders.open_folder(folder), read_table(tmp_path / "one.parquet")
    pd.testing.assert_frame_equal(opened.columns(list(table), 1), expected.frame)
    assert opened.notes == expected.notes != ()


DAYS = pd.to_datetime(["2024-01-31", "2024-02-01"])


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([None, None], DAYS, [None, None, *DAYS]),
        ([np.nan, np.nan], DAYS.date, [None, None, *DAYS]),
        (DAYS.astype(str), DAYS, [*DAYS, *DAYS]),
        ([np.nan, np.nan], [True, False], [None, None, True, False]),
        ([True, False], [0, 2], [1, 0, 0, 2]),
        (np.float32([0.7, 1]), [Decimal("0.1"), Decimal(2)], [0.7, 1, 0.1, 2]),
        ([1, 2], ["3", "n/a"], [1, 2, 3, None]),
        ([2**60, 1], pd.array([2**60 + 1, None]), [str(2**60), "1", str(2**60 + 1), None]),
    ],
)
def test_files_may_store_a_column_in_different_types(first, second, expected, tmp_path):
    for name, cells in ("a", first), ("b", second):
        pd.DataFrame({"x": cells}).to_parquet(tmp_path / name)
    found = folders.open_folder(tmp_path).columns(["x"], 1).x
    assert [None if pd.isna(cell) else cell for cell in found] == expected


def test_a_gap_in_one_file_does_not_split_a_coded_group(tmp_path):
    pd.DataFrame({"g": [0, 1]}).to_parquet(tmp_path / "a")
    pd.DataFrame({"g": [1, None]}).to_parquet(tmp_path / "b")
    found = folders.open_folder(tmp_path, text=["g"]).columns(["g"], 1).g
    assert found.dropna().tolist() == ["0", "1", "1"]


def test_row_labels_empty_files_and_reserved_names_change_nothing(loans, tmp_path):
    table = loans[["age", "sex"]].assign(file_row_number=loans.age * 100)
    table = pd.concat([table] * 2, ignore_index=True)
    table[:1500].to_parquet(tmp_path / "a")
    table[1500:].set_axis(np.arange(300) ** 2).to_parquet(tmp_path / "b")
    pd.DataFrame(columns=["other"]).to_parquet(tmp_path / "c")
    opened = folders.open_folder(tmp_path)
    pd.testing.assert_frame_equal(opened.columns(opened.reader.kinds, 1), table)


def test_a_single_precision_score_reaches_its_threshold(loans, tmp_path):
    table = loans[["sex", "age"]].assign(p=np.where(loans.score > 600, 0.7, 0.2).astype("float32"))
    found = mutatis.audit(write(table, tmp_path / "in"), group="sex", outcome="p", threshold=0.7)
    assert found.findings.groups["Male"].mean == (loans.score[loans.sex == "Male"] > 600).mean()


def test_the_saved_parts_have_the_same_types(loans, tmp_path):
    """The first parts have no identifiers, and nobody whose verdict is withheld."""
    table = loans.assign(
        applicant=loans.applicant.where(loans.index > 600),
        site=np.where((loans.index > 880) & (loans.sex == "Male"), "b", "a"),
    )
    mutatis.audit(write(table, tmp_path / "in"), **SCORE, hold="site").save(tmp_path / "out")
    first, *others = map(parquet.read_schema, (tmp_path / "out" / "people").iterdir())
    assert others and all(schema == first for schema in others)


def test_a_linked_subfolder_is_read(loans, tmp_path):
    folder = write(loans[:500], tmp_path / "in")
    (folder / "more").symlink_to(write(loans[500:], tmp_path / "elsewhere"))
    found = folders.open_folder(folder).columns(["applicant"], 1)
    assert found.applicant.tolist() == loans.applicant.tolist()


def test_folders_named_for_a_column_give_its_values(loans, tmp_path):
    loans.to_parquet(tmp_path / "hive", partition_cols=["sex", "contract"])
    found = mutatis.audit(tmp_path / "hive", **SCORE)
    assert found.findings.groups == mutatis.audit(loans, **SCORE).findings.groups
    person = found.people.iloc[-1]
    stored = pd.read_parquet(tmp_path / "hive" / person.file)
    assert stored.applicant[person.file_row] == person.applicant


def test_the_command_writes_parts_and_replaces_only_its_own(loans, tmp_path, capsys):
    folder, out = write(loans, tmp_path / "in"), tmp_path / "out"
    command = ["audit", str(folder), *COMMAND.split()]
    (out / "people").mkdir(parents=True)
    (out / "people" / "people-00099.parquet").write_text("of an earlier, larger run")
    assert main([*command, str(out)]) == 0
    assert sorted(path.name for path in out.iterdir()) == ["people", "report.html", "summary.json"]
    people = pd.read_parquet(out / "people")
    assert people.applicant.tolist() == loans.applicant.tolist()
    assert len(list((out / "people").iterdir())) > 1

    (out / "people" / "mine.txt").write_text("keep")
    assert main([*command, str(out)]) == main([*command, str(folder / "out")]) == 2
    errors = capsys.readouterr().err
    assert "not an earlier result" in errors and "input folder" in errors
    assert (out / "people" / "mine.txt").exists() and len(list(folder.iterdir())) == 3


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda f, t: (f / "notes.txt").write_text("hello"), "notes.txt' as Parquet"),
        (lambda f, t: t.drop(columns="age").to_parquet(f / "z.parquet"), "has the column 'age'"),
        (lambda f, t: [p.unlink() for p in f.iterdir()], "no Parquet files"),
        (lambda f, t: [t[:0].to_parquet(p) for p in f.iterdir()], "no rows"),
        (lambda f, t: (f / "_delta_log").mkdir(), "Delta Lake"),
        (lambda f, t: (f / "again").symlink_to(f), "again' links to"),
        (lambda f, t: (f / "z").symlink_to(f / "gone"), "z' as Parquet"),
    ],
)
def test_a_faulty_folder_is_refused_by_name(fault, message, loans, tmp_path):
    fault(folder := write(loans, tmp_path / "in"), loans)
    with pytest.raises(mutatis.InputError, match=message):
        mutatis.audit(folder, **SCORE)


def test_limits_and_methods_are_refused(loans, tmp_path, monkeypatch):
    folder = write(loans, tmp_path / "in")
    with pytest.raises(mutatis.InputError, match="transport, commutative or entropic"):
        mutatis.audit(folder, **SCORE, method="nearest")
    monkeypatch.setattr(folders, "MOST_ROWS", 800)
    with pytest.raises(mutatis.InputError, match="900 rows, over the limit"):
        mutatis.audit(folder, **SCORE)
