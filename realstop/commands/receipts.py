"""`realstop receipts`: the log of judged stops."""

import json
import os
import shutil
import sys
from collections import Counter
from itertools import islice
from typing import IO

import click

from realstop.agent_env import refuse_agent
from realstop.commands.receipt_options import with_filter
from realstop.errors import RealStopError
from realstop.files import write_atomically
from realstop.receipts import record, terminal
from realstop.receipts.erase import delete_text
from realstop.receipts.explain import counted, explain
from realstop.receipts.judgement import to_judgement
from realstop.receipts.read import Filter, find_ids, find_receipts, open_receipts, require_receipt
from realstop.receipts.signing import ensure_key, key_name, parse_key_name, read_key, signed_line
from realstop.receipts.stats import gather_stats
from realstop.receipts.verify import verify_export
from realstop.settings import MAX_RETENTION_DAYS, load_settings
from realstop.settings_file import update_settings
from realstop.text import one_line

DEFAULT_LIMIT = 20
MAX_NAMED_FAULTS = 20
WHAT_IT_PROVES = (
    "A good signature shows that the key's holder exported this record, and that it has not changed since.\n"
    "It does not show that the judge gave this answer, that the answer was right, or that none is missing."
)


@click.group(invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.option(
    "--limit", type=click.IntRange(0, sys.maxsize), metavar="N", help=f"Default {DEFAULT_LIMIT}; 0 for all."
)
@with_filter
def receipts(chosen: Filter, as_json: bool, limit: int | None) -> None:
    """List judged stops, newest first."""
    if subcommand := click.get_current_context().invoked_subcommand:
        if as_json or limit is not None or chosen != Filter():
            raise click.UsageError(f"Give the options after `{subcommand}`.")
        return
    limit, shown = DEFAULT_LIMIT if limit is None else limit, 0
    with open_receipts() as database:
        found = find_receipts(database, chosen)
        for shown, receipt in enumerate(islice(found, limit or None), start=1):
            if as_json:
                click.echo(json.dumps(receipt.to_json()))
                continue
            if shown == 1:
                click.echo(terminal.LIST_HEADER)
            click.echo(terminal.list_line(receipt, shutil.get_terminal_size((120, 24)).columns))
        if not as_json and next(found, None):
            click.echo("There are older ones: --limit 0 lists them all.", err=True)
    if not shown and not as_json:
        click.echo(_none_found(chosen))


@receipts.command()
@click.argument("receipt_id", metavar="ID", type=int)
@click.option("--json", "as_json", is_flag=True, help="One JSON object.")
def show(receipt_id: int, as_json: bool) -> None:
    """Explain one verdict, and show its turn."""
    with open_receipts() as database:
        receipt = require_receipt(database, receipt_id)
    if as_json:
        click.echo(json.dumps(receipt.to_json() | {"explanation": explain(receipt)}))
    else:
        click.echo("\n".join(terminal.receipt_lines(receipt)))


@receipts.command()
@click.option("--json", "as_json", is_flag=True, help="One JSON object.")
@with_filter
def stats(chosen: Filter, as_json: bool) -> None:
    """Count outcomes, kinds, projects and what followed blocks."""
    with open_receipts() as database:
        totals = gather_stats(database, chosen)
    if as_json:
        click.echo(json.dumps(totals.to_json()))
    else:
        click.echo("\n".join(terminal.stats_lines(totals)) if totals.days else _none_found(chosen))


@receipts.command()
@click.argument("receipt_id", metavar="ID", type=int)
@click.argument("word", type=click.Choice([*record.MARKS, "none"]))
def mark(receipt_id: int, word: str) -> None:
    """Mark a verdict right or wrong, for `realstop learn`."""
    refuse_agent("mark a verdict")
    with open_receipts() as database:
        record.mark(database, require_receipt(database, receipt_id).id, None if word == "none" else word)
    click.echo(f"Receipt {receipt_id} " + ("has no mark." if word == "none" else f"is marked {word}."))


@receipts.command()
@click.argument("switch", type=click.Choice(["on", "off"]), required=False)
@click.option(
    "--days", type=click.IntRange(1, MAX_RETENTION_DAYS), help="How long text is kept, old text too."
)
def text(switch: str | None, days: int | None) -> None:
    """Show or set whether receipts keep the turn's text, and for how long."""
    changes = {"store_text": switch and switch == "on", "text_retention_days": days}
    given = {key: value for key, value in changes.items() if value is not None}
    settings = update_settings(**given) if given else load_settings().checked()
    with open_receipts() as database:
        (kept,) = database.execute("SELECT count(*) FROM receipt_texts").fetchone()
    click.echo(
        f"New receipts keep {'their text, redacted' if settings.store_text else 'no text'}. "
        f"Text expires after {counted(settings.text_retention_days, 'day')}."
    )
    if kept:
        click.echo(
            f"Text is kept for {counted(kept, 'receipt')}. `realstop receipts delete-text --all` deletes it."
        )


@receipts.command("delete-text")
@click.argument("ids", metavar="[ID]...", type=int, nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Of every receipt.")
@with_filter
def delete_text_command(chosen: Filter, ids: tuple[int, ...], everything: bool) -> None:
    """Delete the turn's text from receipts, for good. The verdicts stay."""
    if sum([bool(ids), everything, chosen != Filter()]) != 1:
        raise click.UsageError("Say whose text to delete in one way: ids, filters or --all.")
    with open_receipts() as database:
        named = [require_receipt(database, each).id for each in ids]
        deleted = delete_text(database, named or find_ids(database, chosen))
    click.echo(f"Deleted the text of {counted(deleted, 'receipt')}.")
    click.echo("A lesson keeps its own copy, until `realstop learn --undo` or `--reset`.")


@receipts.command()
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False), default="-", help="A file, in place of stdout."
)
@with_filter
def export(chosen: Filter, output: str) -> None:
    """Write signed judgement.v1 records, oldest first, with digests and no text."""
    signer = ensure_key()
    with open_receipts() as database:
        ids = list(find_ids(database, chosen, newest_first=False))
        lines = (signed_line(signer, each, to_judgement(require_receipt(database, each))) for each in ids)
        if output == "-" or (os.path.exists(output) and not os.path.isfile(output)):
            with click.open_file(output, "wb") as stream:  # a pipe or a device, which must not be replaced
                stream.writelines(lines)
                stream.flush()
        else:
            write_atomically(output, b"".join(lines))
    click.echo(f"Signed {counted(len(ids), 'record')} with {key_name(signer.public_key())}", err=True)


@receipts.command()
def key() -> None:
    """Print the public key, which others need to verify your exports."""
    click.echo(key_name(ensure_key().public_key()))


@receipts.command()
@click.argument("file", type=click.File("rb"))
@click.option("--key", "signer", metavar="KEY", help="The signer's public key. By default, your own.")
def verify(file: IO[bytes], signer: str | None) -> None:
    """Check an export's signatures, thresholds and rules. Exits 1 if a line fails."""
    if signer is not None:
        trusted = parse_key_name(signer)
    elif own := read_key():
        trusted = own.public_key()
    else:
        raise RealStopError("Nothing has been signed here. Give the signer's public key with --key.")
    findings: Counter[str] = Counter()
    failed = 0
    with open_receipts() as database:
        for checked in verify_export(file, trusted, database):
            if checked.passed:
                findings[checked.finding] += 1
            elif (failed := failed + 1) <= MAX_NAMED_FAULTS:
                click.echo(f"Line {checked.line} fails: {one_line(checked.finding, 300)}.")
    if passed := findings.total():
        click.echo(f"Signature good, and outcome fits its threshold: {counted(passed, 'record')}.")
        click.echo("\n".join(f"  {count:>8,}  {finding}" for finding, count in findings.most_common()))
        click.echo(WHAT_IT_PROVES)
    if failed:
        raise RealStopError(f"{failed:,} of {counted(failed + passed, 'record')} failed.")
    if not passed:
        raise RealStopError("The file holds no records.")


def _none_found(chosen: Filter) -> str:
    if chosen != Filter():
        return "No receipt matches."
    return "No receipts yet: the hook keeps one for each stop. `realstop replay` judges your past sessions."
