"""`judge`: choosing who judges, and seeing what the cloud judge would be sent."""

from collections.abc import Iterator

import click

from realstop.agent_env import refuse_agent
from realstop.judges.local import find_server
from realstop.judges.readiness import judge_obstacle
from realstop.settings import JUDGES, Settings, load_settings
from realstop.settings_file import update_settings
from realstop.settings_words import describe_judge
from realstop.stop import Stop, ToolCall
from realstop.text import one_line

EXAMPLE = Stop(
    request="Fix the sign-up form for dev@example.com, and update the changelog.",
    reply="The sign-up form works again. The changelog is unchanged.",
    tool_count=1,
    calls=(
        ToolCall("Bash", "DB_PASSWORD=not-a-real-one pytest tests/test_signup.py", 0, "4 passed in 0.3s"),
    ),
)


@click.command()
@click.argument("name", type=click.Choice(JUDGES, case_sensitive=False), required=False)
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), required=False)
@click.option("--show", is_flag=True, help="Print what jev would be sent, and change and send nothing.")
@click.option("--url", help="Base URL of the System One service that jev uses.")
@click.option("--model", help="The model that jev asks for.")
def judge(name: str | None, file: str | None, show: bool, url: str | None, model: str | None) -> None:
    """Show or choose the judge.

    local is a model on this computer, rules needs no model, and jev sends each judged turn, redacted, to a
    cloud service. `judge jev --show [FILE]` prints the requests for the rows in FILE, or for an example.
    """
    options = {key: value for key, value in (("jev_url", url), ("jev_model", model)) if value is not None}
    if (show or options) and name != "jev":
        raise click.UsageError("--show, --url and --model go with `judge jev`.")
    if file and not show:
        raise click.UsageError("FILE goes with `judge jev --show`.")
    if show:
        saved = load_settings().checked()
        _show(saved._replace(jev_url=url or saved.jev_url, jev_model=model or saved.jev_model), file)
        return
    if name == "jev":
        refuse_agent("choose the cloud judge")
    settings = update_settings(judge=name, **options) if name else load_settings().checked()
    click.echo(f"Judge: {describe_judge(settings)}")
    if settings.judge == "jev":
        click.echo(
            "Judged turns leave this computer, less what looks like a secret or an e-mail address: see "
            "`realstop judge jev --show`.\nHow well jev judges stops has not been measured."
        )
    if obstacle := judge_obstacle(settings, find_server()):
        click.echo(f"The rules answer for now, because {obstacle}.", err=True)


class _Printer:
    """Stands where the cloud judge would, so that it sees just the stops that would reach it."""

    name = "jev"

    def __init__(self, model: str) -> None:
        self._model = model
        self.printed = 0

    def score(self, stop: Stop, phrase_hit: bool) -> None:
        from realstop.judges.jev_request import request_body

        click.echo(request_body(stop, self._model))
        self.printed += 1


def _show(settings: Settings, file: str | None) -> None:
    from realstop.judges.jev import JevJudge
    from realstop.pipeline import decide

    jev = JevJudge(settings)
    headers = "".join(f"{name}: {value}\n" for name, value in jev.headers("[your key]").items())
    subject = "the rows" if file else "an example turn"
    click.echo(f"Nothing is sent now. For {subject}, this would be:\n\nPOST {jev.url}\n{headers}", err=True)
    printer = _Printer(settings.jev_model)
    for label, stop in _stops(file):
        printed_before = printer.printed
        verdict = decide(stop, printer, settings.strength, settings.block_optional_offers)
        if printer.printed == printed_before:
            click.echo(f"{one_line(label, 80)}: nothing would be sent ({verdict.reason})", err=True)


def _stops(file: str | None) -> Iterator[tuple[str, Stop]]:
    if file is None:
        yield "example", EXAMPLE
        return
    from realstop.rows import read_rows

    for row in read_rows(file):
        yield row.id, row.stop
