"""Generates large labelled tables of random words with Zipf frequencies."""

import numpy as np
import pandas as pd

VOCABULARY_SIZE = 200_000
CLASS_SPECIFIC_SHARE = 0.25


def generate_table(row_count, *, word_count=12, class_count=4, seed=0):
    """Return a DataFrame with the columns id, text and label, and `word_count` words a text."""
    rng = np.random.default_rng(seed)
    letters = rng.integers(ord("a"), ord("z") + 1, (VOCABULARY_SIZE, 9), dtype=np.uint8)
    letters[np.arange(9) >= rng.integers(3, 10, (VOCABULARY_SIZE, 1))] = 0
    vocabulary = letters.view("S9").ravel().astype(str).astype(object)
    weights = 1 / np.arange(2, VOCABULARY_SIZE + 2)
    word_indices = rng.choice(VOCABULARY_SIZE, (row_count, word_count), p=weights / weights.sum())
    labels = rng.integers(class_count, size=row_count)
    # The index of a class-specific word, modulo `class_count`, identifies the class.
    is_class_specific = rng.random(word_indices.shape) < CLASS_SPECIFIC_SHARE
    class_word_indices = (word_indices * class_count + labels[:, None] + 50) % VOCABULARY_SIZE
    word_indices = np.where(is_class_specific, class_word_indices, word_indices)
    return pd.DataFrame(
        {
            "id": np.arange(row_count).astype(str),
            "text": list(map(" ".join, vocabulary[word_indices])),
            "label": np.char.add("class ", labels.astype(str)),
        }
    )
