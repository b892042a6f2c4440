"""Study 6: same or different, across pose and light; on rendered heads, and beside people.

FOLDER is behavior_data_and_stimuli of Yildirim, Belledonne, Freiwald and Tenenbaum 2020. Nothing is
fitted on it: our criterion is the model people's, and the others' are the best on rendered heads.
A pair with a lost face counts as a guess.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from lab import options, save
from scipy.stats import mannwhitneyu

import spikeface
from spikeface.coding import weighted_cosine
from spikeface.datasets import View, render_head
from spikeface.evaluation import summarise
from spikeface.plotting import panels, plot_psychometric

parser = options(__doc__, repeats=20)
parser.add_argument("--humans", type=Path, metavar="FOLDER")
parser.add_argument("--peer", type=Path, metavar="FOLDER", help="as for other_cameras.py")
parser.set_defaults(people=100)
args = parser.parse_args()
model = spikeface.Model.load(args.model)


def rendered_pairs():
    """Each person with themselves and with the next, each time in a new pose and light."""
    folder, random = args.out / "heads" / "pairs", np.random.default_rng(args.seed)
    folder.mkdir(parents=True, exist_ok=True)
    for pair in range(2 * args.people):
        (person, different), row = divmod(pair, 2), {}
        views = [View(*random.uniform(-1, 1, 4) * (60, 60, 40, 20)) for _ in "ab"]
        for column, view, who in zip(["study", "path"], views, [0, different], strict=True):
            row[column] = folder / f"{pair}-{column}.png"
            cv2.imwrite(
                str(row[column]), render_head(person + who, view, args.seed, varied=True)[0]
            )
        turn = 30 * round(abs(views[0].yaw - views[1].yaw) / 30)
        yield row | {"subject": "different" if different else "same", "turn": min(turn, 90)}


def human_pairs(experiment):
    """Each pair's images, people's share of "same" answers, and their median time."""
    images = args.humans / "stimuli" / "identity_matching" / f"exp{experiment}"
    answers = args.humans / "data" / "identity_matching" / f"experiment_{experiment}"
    table = pd.read_csv(answers / "results.csv", skipinitialspace=True)
    for number, own in table.groupby("stimulus"):
        yield {
            "study": images / f"{number}_1.png",
            "path": images / f"{number}_2.png",
            "subject": "same" if own.ground_truth.iloc[0] else "different",
            "people": own.response.mean(),
            "people_rt": own.rt.median(),
        }


def cosine(study, path):
    gallery = spikeface.Gallery(model)
    try:
        gallery.add([("study", model.find(study))])
        return weighted_cosine(gallery.encode(path), gallery.responses).item()
    except spikeface.NoFaceError:
        return np.nan


def measured(pairs):
    """The pairs with each judge's score, and the trials."""
    design = pd.DataFrame(pairs).rename_axis("pair").reset_index()
    trials = spikeface.Gallery(model).trials(design, args.repeats, args.seed, jobs=args.jobs)
    said = (trials.response == "same").where(trials.response.notna()).astype(float)
    design["spikeface"] = said.groupby(trials.pair).mean()
    design["spikeface_rt"] = trials.groupby("pair").rt.median()
    design["weighted-cosine"] = list(map(cosine, design.study, design.path, strict=True))
    if args.peer:
        vectors = [[describe(cv2.imread(str(p))) for p in design[c]] for c in ("study", "path")]
        design["peer"] = pd.Series(np.einsum("pv,pv->p", *vectors)).replace(0, np.nan)
    return design, trials


def right(scores, same, criterion):
    return np.where(scores.isna(), 0.5, (scores > criterion) == same).mean()


def judged(name, design):
    same = design.subject == "same"
    for judge in design.columns.intersection(["people", "spikeface", *criteria]):
        scores = design[judge].fillna(criteria.get(judge, 0.5))
        row = {"pairs": name, "judge": judge, "lost": design[judge].isna().mean()}
        if judge in criteria:
            row["correct"] = right(design[judge], same, criteria[judge])
        else:
            row["correct"], row["said_same"] = scores.where(same, 1 - scores).mean(), scores.mean()
        row["auc"] = mannwhitneyu(scores[same], scores[~same])[0] / same.sum() / (~same).sum()
        if "people" in design and judge != "people":
            for part, rows in {"r": same | ~same, "r_same": same, "r_different": ~same}.items():
                row[part] = scores[rows].corr(design.people[rows])
            if judge == "spikeface":
                row["r_times"] = design.spikeface_rt.corr(design.people_rt)
        yield row


if args.peer:
    sys.path.append(str(Path(__file__).parents[1]))
    import peers

    describe = peers.mobilefacenet(args.peer, 224)
heads, trials = measured(rendered_pairs())
criteria = {
    judge: max(heads[judge].dropna(), key=lambda c: right(heads[judge], heads.subject == "same", c))
    for judge in heads.columns.intersection(["weighted-cosine", "peer"])
}
rows = list(judged("rendered heads", heads))
for experiment in (1, 2, 3) if args.humans else ():
    rows += judged(f"experiment {experiment}", measured(human_pairs(experiment))[0])

figure, (ax,) = panels(1, "Rendered heads: same or different, in any light")
plot_psychometric(summarise(trials, ["subject", "turn"]), "turn", "subject", ax)
ax.set(xlabel="Difference in yaw (°)", ylim=(0, 1.02))
save(args, __file__, pd.DataFrame(rows), figure)
