from typing import get_args

from mutatis.causal.effects import methods as effect_methods
from mutatis.cli import app, options
from mutatis.cli.effect import Method as EffectMethod
from mutatis.counterfactuals.methods import METHODS


def test_the_choices_are_those_of_the_library():
    assert set(get_args(options.Method)) == set(METHODS)
    assert set(get_args(EffectMethod)) == set(effect_methods.METHODS)


def test_an_option_on_where_to_run_is_the_same_in_every_command():
    seen = {name: set() for name in ("--n-jobs", "--device", "--cluster", "--random-state")}
    for command in (name for name in app if not name.startswith("-")):
        for argument in app[command].assemble_argument_collection(parse_docstring=True):
            if argument.name in seen:
                seen[argument.name].add((argument.parameter.help, argument.field_info.default))
    assert all(len(forms) == 1 for forms in seen.values()), seen


def test_a_negative_seed_is_refused_by_name(run):
    done = run("audit loans.csv --group sex --outcome score --out out --random-state=-1")
    assert done.code == 2
    assert "--random-state" in done.err
