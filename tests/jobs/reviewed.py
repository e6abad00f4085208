"""Decisions as a review would store them."""

from contextlib import closing

import numpy as np
from helpers import load

import daylit
from daylit.estimation.summary import summarise
from daylit.jobs.history.lineage import Source
from daylit.jobs.judging.assessing import likeness
from daylit.jobs.judging.decision import Decision
from daylit.jobs.judging.decision_store import Decisions, Made
from daylit.jobs.judging.packing import packed
from daylit.pixels.grid import neutral
from daylit.runtime.access import Access
from daylit.runtime.atomic import digest_of

#: It doubles every sample, as no model would.
DOUBLING = daylit.Correction(neutral() * np.float32([0.5, 0.5, 0.5, 1])[:, None, None, None]).adjust(denoise=0)
KEPT, ORIGINAL = Decision("keep", {"denoise": 0}, packed(DOUBLING)), Decision("original")


def made(fam, name, decision):
    path = fam / name
    return Made(name, Source(path, str(path)), digest_of(path), likeness(summarise(load(path))), decision)


def decide(fam, out, decisions):
    out.mkdir(exist_ok=True)
    with closing(Decisions(out)) as store:
        store.add("step", [made(fam, name, one) for name, one in decisions.items()], Access())
