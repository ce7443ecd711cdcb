"""The command line: parse, call the library, print.

Commands import the library only when they run, which keeps --help quick.
"""

import io
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from mutatis import __version__
from mutatis.cli.audit import audit, demo
from mutatis.cli.config_files import apply_config
from mutatis.cli.counterfactuals import counterfactuals
from mutatis.cli.effect import effect
from mutatis.cli.predict import predict
from mutatis.cli.recourse import recourse
from mutatis.cli.register import register
from mutatis.cli.scm import scm
from mutatis.cli.train import train
from mutatis.errors import MutatisError

ERROR = 2
INTERRUPTED = 130

app = App(
    name="mutatis",
    help="Who would have been treated otherwise in another group, and through which features.",
    version=__version__,
    config=apply_config,
    help_format="plaintext",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(demo)
app.command(audit)
app.command(counterfactuals)
app.command(train)
app.command(predict)
app.command(recourse)
app.command(effect)
app.command(scm)
app.command(register)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the console lacks is no error
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(app(arguments, exit_on_error=False, print_error=False) or 0)
    except KeyboardInterrupt:
        print("mutatis: stopped. No output is half written.", file=sys.stderr)
        return INTERRUPTED
    except (MutatisError, CycloptsError, OSError) as error:
        message = str(error)
    except MemoryError:
        message = "Out of memory. Use fewer rows, columns or groups."
    except Exception as error:
        message = f"Unexpected {type(error).__name__}: {error}. Please report this."
    from mutatis.formats import printable

    lines = [line for line in message.splitlines() if line.strip()]
    shown = filter(None, [" ".join(lines[:1]), " ".join(lines[1:])])
    print("mutatis:", "\n".join(map(printable, shown)), file=sys.stderr)
    return ERROR
