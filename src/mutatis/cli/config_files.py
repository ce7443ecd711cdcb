"""Take options from the TOML file that --config names. The command line wins over the file."""

from cyclopts import App, ArgumentCollection, CycloptsError
from cyclopts.config import Toml

from mutatis.errors import InputError


def apply_config(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    paths = [token.value for a in arguments if "--config" in a.names for token in a.tokens]
    if not paths:
        return
    file = Toml(paths[-1], must_exist=True, use_commands_as_keys=False, source=paths[-1])
    try:
        options = file.config
    except (OSError, CycloptsError) as error:
        raise InputError(f"Cannot read the options in {paths[-1]!r}: {error}.") from None
    # The loader would silently skip a table that is named after a command.
    if tables := [key for key, value in options.items() if isinstance(value, dict)]:
        raise InputError(
            f"{paths[-1]!r} has a table [{tables[0]}]. "
            'Write each option at the top level, as on the command line: cut = ["age=25,40"].'
        )
    file(app, commands, arguments)
