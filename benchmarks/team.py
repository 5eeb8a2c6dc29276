"""Time the next document for ten annotators who label at once through nginx with TLS.

    ./run python benchmarks/team.py CORPORA

The table is Banking77's 10,003 training texts, of which 1,000 have a label. Each annotator gives
true labels over HTTP, with a random pause before each. A latency runs from sending a label until
the page with the next document has arrived, including any wait for picks.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabels.labelling.job.job import LabellingJob
from harness import ROOT, create_parser, publish_table

# A package called `tests` in site-packages, as the group `peers` installs, would shadow ours.
sys.path.append(str(ROOT / "tests"))
from support.browser import run_server
from support.team import AnnotatorClient, find_free_port, read_links, run_nginx

ANNOTATOR_COUNT, INITIAL_LABEL_COUNT, LABELS_PER_ANNOTATOR = 10, 1_000, 60
MEAN_PAUSE_SECONDS = 1


def time_labels(client, true_labels, seed):
    """Return the milliseconds to the next document after each label, by the labelled id."""
    rng, latencies, document_id = np.random.default_rng(seed), {}, client.wait_for_document()
    for _ in range(LABELS_PER_ANNOTATOR):
        time.sleep(MEAN_PAUSE_SECONDS * rng.uniform(0.5, 1.5))
        start = time.perf_counter()
        client.post("answer", id=document_id, label=true_labels[int(document_id) - 1])
        labelled_id, document_id = document_id, client.wait_for_document()
        latencies[labelled_id] = 1000 * (time.perf_counter() - start)
    return latencies


def measure_team(directory, table):
    names = [f"annotator {number}" for number in range(ANNOTATOR_COUNT)]
    port, public_port = find_free_port(), find_free_port()
    options = ["--text-column", "text", "--label-column", "label", "--port", port]
    options += ["--public-url", f"https://localhost:{public_port}", "--annotators", *names]
    table.assign(label=table.label[:INITIAL_LABEL_COUNT]).to_csv(directory / "t.csv", index=False)
    with (
        run_server(directory, "label", "t.csv", *options) as server,
        run_nginx(directory, public_port, port) as certificate,
        ThreadPoolExecutor(ANNOTATOR_COUNT) as executor,
    ):
        clients = [AnnotatorClient(url, certificate) for url in read_links(server).values()]
        for client in clients:
            client.wait_for_document()
        futures = [executor.submit(time_labels, c, table.label, n) for n, c in enumerate(clients)]
        results = [future.result() for future in futures]
    saved = LabellingJob.open(directory / "t.csv").queries.get_labels()
    sent = {key: name for name, result in zip(names, results, strict=True) for key in result}
    correct_count = sum(key in saved and saved[key].annotator == name for key, name in sent.items())
    latencies = [latency for result in results for latency in result.values()]
    return {
        "labels sent": len(latencies),
        "saved once, under the right name": correct_count,
        "median": f"{np.median(latencies):.0f} ms",
        "95th percentile": f"{np.percentile(latencies, 95):.0f} ms",
        "slowest": f"{max(latencies):.0f} ms",
    }


def main():
    corpora_directory = create_parser(__doc__).parse_args().corpora_directory
    table = pd.read_csv(corpora_directory / "banking77" / "train.csv").set_axis(
        ["text", "label"], axis=1
    )
    with tempfile.TemporaryDirectory() as directory:
        row = measure_team(Path(directory), table.sample(frac=1, random_state=0, ignore_index=True))
    publish_table("team-times", pd.DataFrame([row]))


if __name__ == "__main__":
    main()
