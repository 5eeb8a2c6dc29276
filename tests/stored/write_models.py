"""Write the model files of the current format, with their predictions.

    ./run python tests/stored/write_models.py

Run it after incrementing `FORMAT`. The files of a released format must never change.
"""

import json
from pathlib import Path

from fewlabels import Labeller
from fewlabels.models.model_file import FORMAT

TEXTS = {
    "billing": [
        "Why was I charged £12.50 twice?",
        "The invoice shows a fee of £30.00 that I was charged before",
        "I was charged a higher fee than the invoice says",
        "Please send the invoice for the fee of £18.20",
    ],
    "delivery": [
        "When will my parcel arrive?",
        "The courier left the parcel outside, and was late",
        "My parcel is late and the courier has no update",
        "Will the courier arrive late again, or arrive at all?",
    ],
    "Rückgabe": [
        "I want to return the café table 退货",
        "How do I return these shoes for a refund? 退货",
        "Please refund the broken café chair, I will return it",
        "退货: a refund for the café cups, please",
    ],
}
NEW_TEXTS = ["Charged £99.10 for shipping!", "parcels arriving late", "退货 Café", "unheard"]


def write_models(output_directory):
    texts, labels = zip(*((text, name) for name in TEXTS for text in TEXTS[name]), strict=True)
    predictions = {"texts": NEW_TEXTS}
    for features in "tfidf", "lsa", "combined":
        labeller = Labeller(texts, features=features)
        labeller.teach(dict(enumerate(labels)))
        model = labeller.model()
        model.save(output_directory / f"{features}.model")
        predictions["classes"] = model.classes_.tolist()
        predictions[features] = model.predict_proba(NEW_TEXTS).round(6).tolist()
    write_json(output_directory / "predictions.json", predictions)


def write_multi_label_model(output_directory):
    labels = {text: [name] for name in TEXTS for text in TEXTS[name]}
    labels |= {"My parcel is late, so refund the fee": list(TEXTS), "Thank you": []}
    labeller = Labeller(list(labels), features="lsa", multi_label=True)
    labeller.teach(dict(enumerate(labels.values())))
    labeller.model().save(output_directory / "multi-label.model")
    texts = [*NEW_TEXTS, "The courier was late, and charged a fee on the invoice"]
    frame = labeller.model().classify(texts).filter(regex="^(label|probability)").round(6)
    write_json(output_directory / "multi-label.json", {"texts": texts} | frame.to_dict("list"))


def write_json(path, values):
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in values.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write_models(Path(__file__).parent / f"model-{FORMAT}")
    write_multi_label_model(Path(__file__).parent / f"model-{FORMAT}")
