"""The paper's experiment as one scikit-learn script, which is the baseline for our run time.

It shares no code with the package.

    python benchmarks/single_script.py SGML_DIRECTORY OUTPUT_DIRECTORY CORE_COUNT
"""

import html
import re
import sys
from functools import cache
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from nltk.stem import PorterStemmer
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.svm import SVC

TOPICS = ["earn", "acq", "money-fx", "grain", "crude"]
STRATEGIES = ["random", "uncertainty", "representative", "hybrid"]
M_VALUES = [4, 10]


def read_stories(directory):
    texts, topics = [], []
    for path in sorted(Path(directory).glob("reut2-*.sgm")):
        for story in path.read_text("latin-1").split("<REUTERS ")[1:]:
            title = re.search(r"<TITLE>(.*?)</TITLE>", story, re.S)
            body = re.search(r"<BODY>(.*?)</BODY>", story, re.S)
            names = re.findall(r"<D>(.*?)</D>", re.search(r"<TOPICS>(.*?)</TOPICS>", story)[1])
            if story.startswith('TOPICS="YES"') and title and body and names:
                texts.append(html.unescape(f"{title[1]} {body[1]}"))
                topics.append(set(names))
    return texts, topics


def vectorize_texts(texts):
    stem, stop_words = cache(PorterStemmer().stem), ENGLISH_STOP_WORDS - {"interest"}
    word_pattern = re.compile(r"[a-z]{2,}")
    return TfidfVectorizer(
        analyzer=lambda text: [
            stem(w) for w in word_pattern.findall(text.lower()) if w not in stop_words
        ]
    ).fit_transform(texts)


def draw_split(y, m, trial):
    rng = np.random.default_rng(trial)
    order = rng.permutation(len(y))
    pool, test = order[:1000], order[1000:3000]
    initial_rows = [
        rng.choice(np.flatnonzero(y[pool] == label), m // 2, replace=False) for label in (0, 1)
    ]
    return pool, test, np.concatenate(initial_rows), rng


def run_trial(x, y, strategy, m, trial):
    pool, test, labelled, rng = draw_split(y, m, trial)
    x_pool, y_pool, x_test, y_test = x[pool], y[pool], x[test], y[test]
    use_clustering, margin_counts, rows = strategy in ("representative", "hybrid"), [], []
    for round_index in range(12):
        svm = SVC(kernel="linear", C=10).fit(x_pool[labelled], y_pool[labelled])
        w, b = svm.coef_.toarray().ravel(), svm.intercept_[0]
        unlabelled = np.setdiff1d(np.arange(len(pool)), labelled)
        distance = np.abs(x_pool @ w + b)[unlabelled]
        in_margin = unlabelled[distance < 1]
        margin_counts.append(len(in_margin))
        rows.append(
            (round_index, len(labelled), np.mean((x_test @ w + b > 0) == y_test), len(in_margin))
        )
        if round_index == 11:
            break
        decreases = -np.diff(margin_counts)
        if strategy == "hybrid" and round_index > 1 and 0 < decreases.max() > 2 * decreases[-1]:
            use_clustering = False
        if strategy == "random":
            picks = rng.choice(unlabelled, m, replace=False)
        elif use_clustering and len(in_margin) > m:
            centre_distances = KMeans(m, n_init=1, random_state=trial).fit_transform(
                x_pool[in_margin]
            )
            picks = []
            for centre in range(m):
                picks.append(centre_distances[:, centre].argmin())
                centre_distances[picks[-1]] = np.inf
            picks = in_margin[picks]
        else:
            picks = unlabelled[np.argsort(distance)[:m]]
        labelled = np.concatenate([labelled, picks])
    return rows


def run_cell(x, y, topic, strategy, m):
    return [
        (topic, strategy, m, *row)
        for trial in range(30)
        for row in run_trial(x, y, strategy, m, trial)
    ]


def draw_figure(curves, metric, group_column, path):
    figure, axes = plt.subplots(1, len(M_VALUES), figsize=(10, 4))
    for ax, m in zip(axes, M_VALUES, strict=True):
        for name, rows in curves[curves.m == m].groupby(group_column):
            points = rows.groupby("n_labels")[metric]
            mean, half_width = points.mean(), 1.96 * points.sem()
            ax.plot(mean, marker="o", label=name)
            ax.fill_between(mean.index, mean - half_width, mean + half_width, alpha=0.2)
        ax.set(xlabel="labels", ylabel=metric, title=f"m = {m}")
        ax.legend()
    figure.savefig(path.with_suffix(".png"), dpi=150)
    figure.savefig(path.with_suffix(".pdf"))
    plt.close(figure)


def main(directory, output_directory, core_count):
    output_directory.mkdir(parents=True, exist_ok=True)
    texts, topics = read_stories(directory)
    x = vectorize_texts(texts)
    y = {topic: np.array([topic in names for names in topics], dtype=int) for topic in TOPICS}
    pd.Series({topic: y[topic].sum() for topic in TOPICS}).to_csv(output_directory / "topics.csv")
    cells = Parallel(core_count)(
        delayed(run_cell)(x, y[cell[0]], *cell) for cell in product(TOPICS, STRATEGIES, M_VALUES)
    )
    curves = pd.DataFrame(
        [row for cell in cells for row in cell],
        columns=["topic", "strategy", "m", "round", "n_labels", "accuracy", "n_in_margin"],
    )
    curves.to_parquet(output_directory / "curves.parquet")
    without_hybrid = curves[curves.strategy != "hybrid"]
    draw_figure(without_hybrid, "accuracy", "strategy", output_directory / "figure3")
    for number, topic in enumerate(["earn", "acq", "grain"], 4):
        draw_figure(
            without_hybrid[without_hybrid.topic == topic],
            "accuracy",
            "strategy",
            output_directory / f"figure{number}",
        )
    draw_figure(
        curves[curves.strategy == "representative"],
        "n_in_margin",
        "topic",
        output_directory / "figure7",
    )
    draw_figure(
        curves[curves.topic == "earn"], "accuracy", "strategy", output_directory / "figure8"
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
