"""The command group: it loads subcommands on demand, and turns errors and warnings into lines on stderr."""

import io
import re
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from spaneval._version import __version__
from spaneval.core.exceptions import SpanEvalError, SpanEvalWarning
from spaneval.reports.escaping import for_terminal

COMMANDS = ("score", "errors", "compare", "benchmark")
BAD_INPUT, INTERRUPTED = 2, 130  # 1 is kept for goals that are unmet


class Commands(click.Group):
    """Each subcommand is the `command` of the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"spaneval.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        def say(kind: str, message: object) -> None:
            command = self.get_command(ctx, ctx.invoked_subcommand or "") or self
            click.echo(f"{kind}: {for_terminal(with_flags(str(message), command))}", err=True)

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for a console that lacks some characters
        with warnings.catch_warnings():
            warnings.simplefilter("default", SpanEvalWarning)
            warnings.showwarning = lambda message, *_, **__: say("warning", message)
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # click ends quietly when the reader, such as `head`, has had enough
            except OSError as error:
                say("error", f"{error.filename}: {error.strerror}." if error.filename else error)
            except (SpanEvalError, ModuleNotFoundError) as error:
                say("error", error)
            except MemoryError:
                say("error", "there is not enough memory for this input.")
            except KeyboardInterrupt:
                ctx.exit(INTERRUPTED)
        raise click.exceptions.Exit(BAD_INPUT)


def with_flags(message: str, command: click.Command) -> str:
    """A library message with each Python option in backticks replaced by the command's flag for it."""
    flags = {option.name: option.opts[0] for option in command.params if isinstance(option, click.Option)}
    # `format` is read()'s option in messages, since click itself checks the format of the output.
    flags["format"] = flags.get("input_format", "`format`")
    return re.sub(r"`(\w+)`", lambda match: flags.get(match[1], match[0]), message)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="spaneval")
def main() -> None:
    """Score span extraction: NER, PII redaction and LLM extractors.

    Results go to stdout, and warnings and progress to stderr. The exit code is 0, or 1 when goals are unmet, or 2 for
    bad input.
    """
