"""dlib's pretrained ResNet on the same partitions. A face that it does not detect is an error."""

import numpy as np
import pandas as pd
import peers
from common import Experiment, options, show_grid, spread

experiment = Experiment(__file__, options(__doc__, "paper"), partitions=3)
dataset = experiment.protocol.dataset
vectors = peers.dlib_embeddings([photo.path for photo in dataset.photos], side=600)()
found = {(p.subject, p.situation): vectors[p.path] for p in dataset.photos if p.path in vectors}

rows = []
for seed in experiment.seeds:
    people = experiment.protocol.split(seed, experiment.models).test
    for home in experiment.galleries():
        enrolled = [person for person in people if (person, home) in found]
        gallery = np.array([found[person, home] for person in enrolled])
        for away in (situation for situation in dataset.situations if situation != home):
            right = sum(
                enrolled[np.linalg.norm(gallery - found[person, away], axis=1).argmin()] == person
                for person in enrolled
                if (person, away) in found
            )
            rows.append({"gallery": home, "probes": away, "rank1": right / len(people)})

table = spread(pd.DataFrame(rows), ["gallery", "probes"], "rank1")
show_grid("dlib: rank-1 in %", table, "gallery", "probes", "rank1")
experiment.save(table)
