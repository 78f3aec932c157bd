"""Bringing a pack's personal head up to date with the lessons: after `learn`, and after an upgrade."""

import os
import sqlite3
import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import closing

import click
import numpy as np

from realstop import __version__
from realstop.errors import RealStopError
from realstop.files import write_atomically
from realstop.home import home_path
from realstop.learning.lessons import Lesson, lesson_ids, read_lessons, stop_digest, transaction
from realstop.stop import Stop
from realstop.store import DATABASE, connect
from realstop.text import printable
from realstop_server.formats import Floats
from realstop_server.labelled_stops import LabelledStops, settled_verdict, shipped_head
from realstop_server.lesson_fit import fit_guarded
from realstop_server.lesson_guard import Guard
from realstop_server.model import StopModel
from realstop_server.personal import Fit, fit_path, read_fit

VECTORS_PER_COMMIT = 50
# Computes a stop's vector, on whichever thread owns the model.
Encoder = Callable[[Stop], Floats]


def encoder_of(model: StopModel) -> Encoder:
    return lambda stop: model.reader.read(stop, model.encode).vector


def refit(model: StopModel, encoder: Encoder) -> Fit | None:
    """The fit to the lessons as they are now, or None without any. A stored fit that is current is kept."""
    if not os.path.exists(home_path(DATABASE)):
        return None
    with closing(connect()) as database:
        while ids := lesson_ids(database):
            fit = read_fit(model.name)
            if fit and (fit.digest, fit.version, fit.lessons) == (model.digest, __version__, ids):
                return fit
            vectors = _VectorCache(database, model, encoder)
            fit = _fit(model, read_lessons(database), vectors)
            with transaction(database):  # or a lesson that was undone meanwhile could come back
                if fit.lessons == lesson_ids(database):
                    vectors.save()
                    write_atomically(fit_path(model.name), fit.model_dump_json().encode())
                    return fit
    return None


def refit_in_view(model: StopModel) -> Fit | None:
    """For a command that holds the model. The first refit to a pack takes a while, for the guard set."""
    encoder, read = encoder_of(model), 0

    def counting(stop: Stop) -> Floats:
        nonlocal read
        read += 1
        if sys.stderr.isatty():
            click.echo(f"\rFitting your lessons to the pack: {read} stops read", err=True, nl=False)
        return encoder(stop)

    try:
        return refit(model, counting)
    finally:
        if read and sys.stderr.isatty():
            click.echo(err=True)


def refit_in_background(model: StopModel, submit: Callable[[Callable[[], Floats]], Future[Floats]]) -> None:
    """For the server. Stops go to its worker one at a time, so that a hook waits for one at most."""
    encoder = encoder_of(model)

    def on_worker(stop: Stop) -> Floats:
        return submit(lambda: encoder(stop)).result()

    def run() -> None:
        try:
            refit(model, on_worker)
        except (RealStopError, OSError, sqlite3.Error, CancelledError, RuntimeError) as error:
            # The last two are the worker's, once the server is stopping.
            print(f"The lessons are not yet fitted to the pack: {printable(repr(error))}", file=sys.stderr)

    threading.Thread(target=run, name="refit", daemon=True).start()


def why_unteachable(model: StopModel | None, stop: Stop) -> str | None:
    """Why no head is ever asked about a stop, if none is."""
    if verdict := settled_verdict(stop):
        who = "a gate allows" if verdict.gate else "a certain rule blocks"
        return f"{who} this stop before any model is asked ({verdict.reason})"
    if model and not model.judges(stop):
        return f"the {model.name} pack leaves so short a reply to the rules"
    return None


def _fit(model: StopModel, lessons: list[Lesson], vector_of: Encoder) -> Fit:
    unused = {lesson.id: why for lesson in lessons if (why := why_unteachable(model, lesson.stop))}
    taught = [lesson for lesson in lessons if lesson.id not in unused]
    head, found = None, ""
    if taught:
        stops = LabelledStops.read(model, [(lesson.stop, lesson.hand_back) for lesson in taught], vector_of)
        guard = Guard.read(model, vector_of)
        head, held_back = fit_guarded(shipped_head(model), stops, [each.sitting for each in taught], guard)
        unused |= {
            each.id: f"the guard holds back that sitting ({held_back[each.sitting]})"
            for each in taught
            if each.sitting in held_back
        }
        found = guard.describe(head) if head else ""
    return Fit(
        format_version=1,
        digest=model.digest,
        version=__version__,
        lessons=[lesson.id for lesson in lessons],
        unused=unused,
        guard=found,
        head=head,
    )


class _VectorCache:
    """Vectors are stored as they come, so a refit that is cut short loses little."""

    def __init__(self, database: sqlite3.Connection, model: StopModel, encoder: Encoder) -> None:
        self._database, self._encoder = database, encoder
        self._pack, self._reader = model.name, f"{model.digest} {__version__}"
        self._unsaved: list[tuple[str, str, str, bytes]] = []

    def __call__(self, stop: Stop) -> Floats:
        key = (self._pack, self._reader, stop_digest(stop))
        query = "SELECT vector FROM vectors WHERE pack = ? AND reader = ? AND stop = ?"
        if rows := self._database.execute(query, key).fetchall():
            return np.frombuffer(rows[0][0], "<f4")
        vector = self._encoder(stop)
        self._unsaved.append((*key, vector.astype("<f4").tobytes()))
        if len(self._unsaved) >= VECTORS_PER_COMMIT:
            with transaction(self._database):
                self.save()
        return vector

    def save(self) -> None:
        self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", self._unsaved)
        self._unsaved.clear()
