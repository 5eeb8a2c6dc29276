"""Merging a corpus's classes into broad ones."""

from fewlabels.corpus.documents import Document
from merge_classes import merge_classes


def test_a_text_is_kept_only_if_all_its_classes_share_one_broad_class():
    label_sets = [("wheat", "corn"), ("wheat", "crude"), ("wheat", "gold"), (), ("crude_price",)]
    documents = [Document(str(i), f"text {i}", labels) for i, labels in enumerate(label_sets)]
    frame = merge_classes(documents, {"agriculture": "wheat corn", "energy": "crude"})
    assert frame.to_numpy().tolist() == [["text 0", "agriculture"], ["text 4", "energy"]]
