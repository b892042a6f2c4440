"""Scalp hair, beards and the shirt."""

from functools import partial

import cv2
import numpy as np

from .canvas import Canvas, bell, curve, step, trait
from .features import Looks
from .skull import CHART, JAW_ROW, MIDLINE

_ROW = np.arange(CHART.shape[1], dtype=np.float32)[:, None]
_AROUND = abs(np.arange(CHART.shape[2], dtype=np.float32) - MIDLINE)  # the ears are at 112


def scalp(canvas: Canvas, rng: np.random.Generator, looks: Looks) -> np.ndarray:
    """Paint the hair, and return its thickness in millimetres."""
    t = partial(trait, rng)
    man = looks.masculinity > 0
    cropped = rng.random() < (0.2 if man else 0.02)
    long = not cropped and rng.random() < (0.06 if man else 0.55)
    front, burn = t(66 + 6 * man * looks.age, 5), t(-20 if man else -8, 6)
    corner = front + t(1 if man else -11, 4)
    nape = -150 if long else t(-62, 7)
    line = curve(
        _AROUND,
        [0, 25, 62, 82, 93, 101, 106, 109, 117, 122, 128],
        [front, front, corner, corner - 20, 22, burn, burn, 2, 2, 0.7 * nape, nape],
    )
    strands, locks = canvas.noise(rng, 9, 1.1), canvas.noise(rng, 30, 5)
    if rng.random() < 0.25 or cropped:  # curls, or stubble
        strands, locks = canvas.noise(rng, 1.3, 1.2), canvas.noise(rng, 3, 3)
    if not cropped and rng.random() < 0.3:  # a fringe, swept to one side
        line = line - t(18, 5) * bell((canvas.x - t(0, 30)) / 40) * (_AROUND < 95) * (
            1 + 0.2 * locks
        )
    within = canvas.y - line + 0.8 * strands + 1.2 * locks
    cover = step(within / t(8, 1.5)) * (t(0.8, 0.07) if cropped else 1)
    shade = np.exp(0.24 * strands + 0.14 * locks)
    canvas.paint(cover, looks.hair * shade, gloss=0.004 if cropped else t(0.03, 0.008) * shade**2)
    if cropped:
        return cover
    bulk = t(11, 2.5) * curve(canvas.y, [-100, -10, 60], [1.7, 1.2, 1] if long else [0.2, 0.5, 1])
    tufts = (1.3 * locks + 0.35 * strands) * step((_ROW - 5) / 5)
    # The bulk starts inside the hairline, so that no skin is lifted with it.
    inside = cv2.erode(step((canvas.y - line - 6) / 12), np.ones((3, 5), np.uint8))
    return (bulk + tufts) * cv2.blur(inside, (5, 9))


def beard(canvas: Canvas, rng: np.random.Generator, looks: Looks) -> None:
    """Give a man anything from a shaven shadow to a short beard."""
    if looks.masculinity < 0:
        return
    t = partial(trait, rng)
    x, y = abs(canvas.x), canvas.y
    density = 0.1 + 0.7 * looks.folk.boldness * rng.random() ** 3
    line = curve(_AROUND, [0, 28, 48, 75, 98, 106], [-83, -84, -68, t(-58, 5), t(-42, 6), -15])
    jaw = step((line - y) / 11) * step((109 - _AROUND) / 5) * step((JAW_ROW + 17 - _ROW) / 9)
    jaw *= 1 - t(0.3, 0.13) * step((x - 28) / 10)
    moustache = step((7 - abs(y + 58 + 0.012 * x * x)) / 3.5) * step((30 - x) / 6)
    cover = np.maximum(jaw, moustache * (_AROUND < 80))
    bristles = 1 + 0.18 * canvas.noise(rng, 1.8, 1.3)
    canvas.paint(np.clip(density * cover * bristles, 0, 0.95), 0.01 + 0.6 * looks.hair)


def shirt(canvas: Canvas, rng: np.random.Generator) -> None:
    """Paint everything below the collar in one shade."""
    canvas.paint(step(_ROW - trait(rng, 296, 2)), 0.02 + 0.85 * rng.beta(0.4, 0.5))


def hairstyle(canvas: Canvas, rng: np.random.Generator, looks: Looks) -> np.ndarray:
    """As `scalp`, for hair as it is worn: parted, tousled, over the ears and brow, or receding."""
    t = partial(trait, rng)
    man = looks.masculinity > 0
    loose = rng.random() < (0.1 if man else 0.4)
    front = t(71, 7) + man * 45 * looks.age * rng.random() ** 2
    corner, burn = front + t(-2 if man else -13, 6), t(-18 if man else -6, 9)
    ends = rng.uniform(-190, -30)
    sides = (
        [t(22, 8), t(-10, 20), ends, ends, ends, ends, ends]
        if loose
        else [22, burn, burn, 2, 2, -43, -62]
    )
    line = curve(
        _AROUND,
        [0, 25, 62, 80, 91, 101, 106, 109, 117, 122, 128],
        [front, front, corner, corner - t(22, 7), *sides],
    )
    length = float(
        rng.choice([8, 40, 80] if loose else [2, 4, 10, 30])
    )  # of a strand before it curls
    places: np.ndarray = np.indices(canvas.x.shape, np.float32)
    rows, columns = places
    columns += t(5, 2) * canvas.noise(rng, 40, 30) + t(0, 1.2) * np.minimum(rows, 70)
    strands, locks = (
        cv2.remap(canvas.noise(rng, *grain), columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        for grain in ((length, 1.3), (3 * length, 6))
    )
    if rng.random() < 0.2:
        fringe = bell((canvas.x - t(0, 28)) / t(45, 12)) * (_AROUND < 95) * (1 + 0.15 * locks)
        line = line - rng.uniform(10, front - 20) * fringe
    cover = step((canvas.y - line + strands + 2 * locks) / t(9, 2))
    shade = np.exp(t(0.3, 0.07) * strands + t(0.22, 0.06) * locks)
    canvas.paint(cover, looks.hair * shade, gloss=t(0.025, 0.01) * shade**2)
    bulk = rng.uniform(8 if loose else 2, 16)
    fall = [1.8, 1.1, 1] if loose else [0.2, t(0.5, 0.15), 1]
    tufts = (0.1 * locks + 0.04 * strands + 0.12 * canvas.noise(rng, 60, 30)) * step(_ROW / 5 - 1)
    inside = cv2.erode(step((canvas.y - line - 6) / 12), np.ones((3, 5), np.uint8))
    return bulk * (curve(canvas.y, [-110, -10, 60], fall) + tufts) * cv2.blur(inside, (5, 9))
