from pathlib import Path

SCM = 'scm loans.csv --edge "sex -> income" --n-jobs 1 --out out'


def test_an_earlier_answer_is_kept_and_named(run):
    assert run(f"{SCM} --samples 5").code == 0
    done = run(f"{SCM} --do sex=Male")
    assert "samples.csv is from an earlier run" in done.err
    assert "samples.csv" not in done.out
    assert Path("out/samples.csv").exists()
