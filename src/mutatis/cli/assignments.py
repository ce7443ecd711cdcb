"""Read options of the form COLUMN=VALUE."""

from mutatis.errors import InputError


def assignments(option: str, settings: list[str] | None, form: str = "VALUE") -> dict[str, str]:
    values = {}
    for setting in settings or []:
        name, sign, value = setting.partition("=")
        if not (name and sign and value):
            raise InputError(f"{option} is {setting!r}. Write it as COLUMN={form}.")
        values[name.strip()] = value.strip()
    return values


def value_lists(option: str, settings: list[str] | None) -> dict[str, list[str]]:
    given = assignments(option, settings, "VALUE,VALUE")
    return {name: [value.strip() for value in text.split(",")] for name, text in given.items()}


def number_lists(option: str, settings: list[str] | None) -> dict[str, list[float]]:
    lists = value_lists(option, settings)
    try:
        return {name: [float(value) for value in values] for name, values in lists.items()}
    except ValueError as error:
        raise InputError(f"{option} takes numbers after the '=': {error}.") from None
