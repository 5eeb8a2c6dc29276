"""Generated tables, and the path of the repository."""

import csv
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
WORDS_BY_CLASS = {
    "sport": "goal match team coach league striker season referee stadium trophy",
    "food": "recipe oven flour butter garlic sauce dinner bake pepper dessert",
    "money": "bank loan interest profit shares market budget invoice credit tax",
}
FILLER_WORDS = "report today people week city story small large early late morning news local plan"


def generate_rows(row_count=300, seed=0):
    """Return rows of id, text and label. At least three words of a text belong to its class."""
    rng = np.random.default_rng(seed)
    class_names, class_words = list(WORDS_BY_CLASS), " ".join(WORDS_BY_CLASS.values()).split()
    rows = []
    for index in range(row_count):
        label = class_names[rng.choice(3, p=[0.5, 0.3, 0.2])]
        words = [
            *rng.choice(WORDS_BY_CLASS[label].split(), 3),
            *rng.choice(class_words, 2),
            *rng.choice(FILLER_WORDS.split(), 4),
        ]
        rows.append([f"{index:03d}", " ".join(rng.permutation(words)), label])
    return rows


def write_csv(path, rows, header=("id", "text", "label")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path
