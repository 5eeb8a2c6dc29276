"""The sampling frame of each audit: the documents that it could have drawn.

An audit says nothing about rows that were added to the table later, so class shares must know them.
A frame is a file of 8-byte digests, named by its content. It is never changed or removed.
"""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from fewlabels.base.arrays import Mask
from fewlabels.base.files import compute_fingerprint, write_file
from fewlabels.labelling.documents import DocumentIndex

DIRECTORY_NAME = "audits"


def save_sampling_frame(
    state_directory: Path, index: DocumentIndex, excluded_digests: Collection[str]
) -> None:
    """Record that an audit is drawn from the documents of `index`, less `excluded_digests`."""
    digests = "".join(sorted(index.first_row_by_digest.keys() - excluded_digests))
    path = state_directory / DIRECTORY_NAME / f"{compute_fingerprint(digests)}.frame"
    write_file(path, bytes.fromhex(digests), durable=True)


def read_sampling_frames(state_directory: Path, index: DocumentIndex) -> Iterator[Mask]:
    """Yield a mask over the pool of `index` for each frame."""
    digests = np.frombuffer(bytes.fromhex("".join(index.pool.document_by_digest)), np.uint64)
    for path in sorted((state_directory / DIRECTORY_NAME).glob("[!.]*.frame")):
        yield np.isin(digests, np.fromfile(path, np.uint64))
