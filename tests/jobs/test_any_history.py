"""Random sequences of runs, edits, renames, links, kills and option changes lose nothing and hide nothing."""

import io
import os
import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from helpers import dark
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from PIL import Image
from runs import fix, posix

from daylit.jobs.history.record import Record
from daylit.jobs.running import batch
from daylit.runtime.atomic import Draft

CARDS = st.sampled_from(["one", "two"])
NAMES = st.sampled_from(["a.tif", "a.png", "a-2.tif", "a.xmp", "a.png.xmp", "sub/a.tif", "notes.txt"])
OPTIONS = st.fixed_dictionaries(
    {"exposure": st.sampled_from([0.5, 1])},
    optional={
        "format": st.just("png"),
        "overwrite": st.just(True),
        "changed_only": st.just(True),
        "strength": st.just(0),
    },
)


class Killed(BaseException):
    pass


def files_in(*folders):
    paths = (Path(parent, name) for folder in folders for parent, _, names in os.walk(folder) for name in names)
    return {path: path.read_bytes() for path in paths if path.exists() and not path.name.startswith(".daylit")}


class Library(RuleBasedStateMachine):
    """Two cards that go into one output folder. Every photo has the same time, and every TIFF the same size."""

    def __init__(self):
        super().__init__()
        self.root, self.numbers = Path(tempfile.mkdtemp()), count(1)
        self.patch = pytest.MonkeyPatch()
        self.patch.setenv("XDG_STATE_HOME", str(self.root / "state"))
        self.out, self.cards = self.root / "out", {card: self.root / card for card in ("one", "two")}
        #: The shot that each file's bytes are of. An edit is of the same shot.
        self.shots = {}
        #: The shot that each output was made from, or None for somebody else's file.
        self.owners = {}

    def teardown(self):
        self.patch.undo()
        shutil.rmtree(self.root)

    def write(self, path, shot=None):
        number, file = next(self.numbers), io.BytesIO()
        shot = shot or number
        time = f"{2000 + shot}:01:01 00:00:00"
        if path.suffix in (".tif", ".png"):
            pixels, exif = dark((24, 16)).copy(), Image.Exif()
            pixels[0, 0], exif[306] = number, time
            Image.fromarray(pixels).save(file, "TIFF" if path.suffix == ".tif" else "PNG", exif=exif)
        else:
            file.write(f"<x{number}/>".encode())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_bytes(file.getvalue())
        os.utime(path, (1e9, 1e9))
        self.shots[file.getvalue()] = shot

    @initialize(names=st.lists(NAMES, min_size=1, max_size=4, unique=True))
    def fill_both_cards_and_run_one(self, names):
        for card in self.cards:
            for name in names:
                self.shoot(card, name)
        self.run("one", None, {"exposure": 0.5}, None)

    @rule(card=CARDS, name=NAMES)
    def shoot(self, card, name):
        path = self.cards[card] / name
        # A sidecar has no capture time, so another in its place is an edit of it.
        self.edit(card, name) if path.suffix == ".xmp" and path.exists() else self.write(path)

    @rule(card=CARDS, name=NAMES)
    def edit(self, card, name):
        if (path := self.cards[card] / name).exists():
            self.write(path, self.shots.get(path.read_bytes()))

    @rule(
        card=CARDS,
        to=CARDS,
        old=st.sampled_from(["a.tif", "a-2.tif", "sub/a.tif"]),
        new=st.sampled_from(["a.tif", "a-2.tif"]),
    )
    def rename(self, card, to, old, new):
        with suppress(FileNotFoundError):
            (self.cards[card] / old).rename(self.cards[to] / new)

    @rule(card=CARDS)
    def move_a_card(self, card):
        self.cards[card] = self.cards[card].rename(self.root / f"moved{next(self.numbers)}")

    @rule(card=CARDS, name=NAMES)
    def link_to_an_output(self, card, name):
        link = self.cards[card] / "z" / f"link{next(self.numbers)}{Path(name).suffix}"
        if (self.out / name).exists() and link.suffix != ".xmp":
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(self.out / name)
            self.shots.setdefault(link.read_bytes(), next(self.numbers))

    @rule(name=NAMES)
    def save_a_file_among_the_outputs(self, name):
        self.write(self.out / name)
        self.owners[self.out / name] = None

    @rule(name=NAMES)
    def delete_an_output(self, name):
        (self.out / name).unlink(missing_ok=True)

    @rule(
        card=CARDS,
        only=st.none() | st.sampled_from(["a.tif", "a.png"]),
        options=OPTIONS,
        kill_at=st.none() | st.integers(0, 8),
    )
    def run(self, card, only, options, kill_at):
        given = self.cards[card] / only if only else self.cards[card]
        if not given.exists():
            return
        inputs, before = files_in(self.cards[card]) if not only else {given: given.read_bytes()}, files_in(self.out)
        shots = {path: self.shots.get(data) for path, data in files_in(self.cards[card]).items()}
        self.out.mkdir(exist_ok=True)
        outcomes, published = self.fix(given, options, kill_at)

        assert all(path.read_bytes() == data for path, data in inputs.items())
        after = files_in(self.out)
        for path, data in before.items():
            if after[path] != data:
                owner = self.owners[path]
                assert owner == shots[published[path]] or (owner is None and options.get("overwrite"))
        self.owners |= {path: shots[source] for path, source in published.items()}
        if outcomes is not None:
            assert {one.source for one in outcomes} >= inputs.keys()
            for one in outcomes:
                if one.status in ("corrected", "copied", "converted", "up to date"):
                    assert self.owners[one.destination] in (shots[one.source], None)
                if one.status == "failed" and "did not write" in one.note:  # its own outputs are never disowned
                    assert self.owners[Path(one.note.partition(": ")[0])] is None
            again = {one.status for one in fix(given, output=self.out, **options)}
            assert again <= {"up to date", "unchanged", "skipped", "passed over", "failed"}
            assert files_in(self.out) == after

    def fix(self, given, options, kill_at):
        """Run, or stop dead at one of the steps around recording and renaming. Also say which source went where."""
        steps, sources, published = count(), {}, {}

        def step():
            if next(steps) == kill_at:
                patch.setattr(Draft, "discard", lambda draft: None)
                patch.setattr(batch, "sweep", lambda folder: None)
                raise Killed

        def attempt(job, task, progress=None, real=batch.attempt):
            outcome = real(job, task)
            sources[outcome.destination] = task.source
            return outcome

        def put(*arguments, real=Record.put):
            step()
            real(*arguments)

        def publish(draft, real=Draft.publish):
            step()
            real(draft)
            published[draft.path] = sources[draft.path]

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(batch, "attempt", attempt)
            patch.setattr(Record, "put", put)
            patch.setattr(Draft, "publish", publish)
            with suppress(Killed):
                return fix(given, output=self.out, **options), published
        return None, published


TestLibrary = posix(Library.TestCase)
TestLibrary.settings = settings(stateful_step_count=15)
