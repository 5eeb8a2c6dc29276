import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest

from fewlabels import Labeller, load_model
from fewlabels.base.errors import UserError
from fewlabels.config.settings import Config
from fewlabels.features import recommended, sentence_model
from fewlabels.features.languages import choose_sentence_model
from fewlabels.features.recommended import recommend_config
from fewlabels.features.sentence_model import ENGLISH_MODEL, MULTILINGUAL_MODEL
from fewlabels.labelling.job.job import LabellingJob
from fewlabels.pipeline.embedding_settings import find_embedding_dependencies
from tests.features.test_sentence_models import ENGLISH, requires_download, use_hub  # noqa: F401
from tests.support.data import write_csv

pytestmark = [pytest.mark.onnxruntime, requires_download]
GERMAN = [
    "Mein Paket ist seit zwei Wochen unterwegs.",
    "Bitte schicken Sie mir eine neue Rechnung.",
    "Der Betrag wurde zweimal abgebucht.",
]
SWAHILI = [
    "Kadi yangu haijafika tangu wiki iliyopita.",
    "Tafadhali nitumie ankara mpya.",
    "Pesa zimekatwa mara mbili kwenye akaunti yangu.",
]


def read_sib200(corpora, language):
    return pd.read_csv(corpora / "sib200" / f"{language}.csv").text.tolist()


def is_multilingual(texts, class_texts=()):
    return choose_sentence_model("auto", texts, class_texts) == MULTILINGUAL_MODEL.name


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (ENGLISH, False),
        (["usb cable 2m black", "kids rain boots", "Café table, oak"], False),
        (["lol u comin 2nite", "k thx cya l8r", "wat u doin lah", "omg yasss bestie"], False),
        (["12345", "?!"], False),
        (ENGLISH * 6 + GERMAN[:1], False),
        (GERMAN[:1], True),
        (["Je voudrais changer la date de livraison de ma commande."], True),
        (["Kartu saya belum sampai sejak minggu lalu."], True),
        (["退款失败了", "iPhone 无法充电"], True),
        # Every second row is German, and a sample at an even stride would hold none of them.
        ([ENGLISH[0], GERMAN[0]] * 1000, True),
    ],
)
def test_the_texts_decide_the_model(texts, expected):
    assert is_multilingual(texts) == expected


@pytest.mark.parametrize(("foreign_count", "expected"), [(10, False), (100, True), (500, True)])
def test_a_tenth_of_foreign_texts_counts_and_a_hundredth_does_not(corpora, foreign_count, expected):
    english, swahili = (read_sib200(corpora, name) for name in ("eng_Latn", "swh_Latn"))
    assert is_multilingual(english[foreign_count:] + swahili[:foreign_count]) == expected


def test_text_messages_are_english_however_short(corpora):
    lines = (corpora / "sms-spam" / "sms.tsv").read_text("utf-8").splitlines()
    texts = [line.partition("\t")[2] for line in lines]
    assert not is_multilingual(texts, ["ham", "spam"])
    assert not is_multilingual([text for text in texts if len(text) < 35])


@pytest.mark.parametrize(
    ("class_texts", "expected"),
    [
        (["Rechnung", "Versand"], True),
        (["deportes", "política", "salud"], True),
        (["体育", "政治"], True),
        (["спорт", "погода"], True),
        (["A: Fragen zur Lieferung", "B: alles andere"], True),
        (["pos", "neg"], False),
        (["acq", "money fx", "oilseed"], False),
        (["cardiology", "oncology", "nephrology"], False),
        (["0", "1"], False),
    ],
)
def test_foreign_class_names_need_the_multilingual_model(class_texts, expected):
    assert is_multilingual(ENGLISH, class_texts) == expected


@pytest.mark.parametrize(
    ("texts", "features"),
    [
        (ENGLISH, "combined"),
        (GERMAN, "combined"),
        ([" ".join(ENGLISH * 9)], "lsa"),
        (SWAHILI, "lsa"),
    ],
)
def test_only_short_texts_in_a_known_language_are_worth_a_long_wait(
    monkeypatch, caplog, texts, features
):
    monkeypatch.setattr(recommended, "SLOW_CHARACTER_COUNT", 50)
    assert recommend_config(Config(), texts)[0].features == (features,)
    assert len(caplog.messages) == 1


def test_codes_get_no_sentence_model():
    texts = [f"QZX-{number} fdcb{number}" for number in range(20)]
    assert recommend_config(Config(), texts)[0].features == ("lsa",)


def test_the_embedding_of_an_unknown_language_weighs_less_also_in_a_saved_model(tmp_path):
    weights = []
    for texts in GERMAN, SWAHILI:
        labeller = Labeller(texts * 2 + [f"{text} 1" for text in texts], classes=["card", "bill"])
        labeller.model().save(tmp_path / "m.model")
        saved = load_model(tmp_path / "m.model").features
        expected = labeller.model().features.transform(texts).dense
        assert saved.transform(texts).dense == pytest.approx(expected, abs=1e-4)
        weights.append(saved.view.embedding_weight)
    assert weights[1] < 1 < weights[0]


def test_a_named_model_is_used_whatever_the_language():
    config, _ = recommend_config(Config(embedding_model=ENGLISH_MODEL.name), GERMAN)
    assert (config.features, config.embedding_model) == (("combined",), ENGLISH_MODEL.name)


def test_class_names_may_be_in_another_language_than_the_texts(tmp_path):
    labeller = Labeller(GERMAN, classes=["parcel delivery", "invoice"])
    assert labeller.predict().label.tolist()[:2] == ["parcel delivery", "invoice"]
    labeller.model().save(tmp_path / "m.model")
    model = load_model(tmp_path / "m.model")
    assert model.sentence_model == MULTILINGUAL_MODEL
    assert model.predict(["我的包裹还没到"]).tolist() == ["parcel delivery"]
    labeller = Labeller(ENGLISH, classes=["Wetter und Sonnenschein", "Fußballspiel"])
    assert labeller.predict().label.tolist()[1:] == ["Wetter und Sonnenschein", "Fußballspiel"]


def fit_job(directory, texts, **options):
    """Fit the job of a table of `texts`, and return its sentence model's name."""
    path = write_csv(directory / "t.csv", [[text] for text in texts], ["text"])
    with LabellingJob.open(path, options).model.acquire_fit() as (trainer, _):
        return trainer.config.embedding_model


def test_a_query_may_be_in_another_language_than_the_texts(tmp_path):
    path = write_csv(tmp_path / "t.csv", [[text] for text in GERMAN], ["text"])
    with LabellingJob.open(path, {}).model.acquire_fit() as (trainer, _):
        found = trainer.search_documents("send me an invoice", 1, "meaning")
        assert found == [trainer.index.ids[1]]


def test_a_job_keeps_its_model_when_its_table_changes_language(tmp_path):
    assert fit_job(tmp_path, ENGLISH) == ENGLISH_MODEL.name
    assert fit_job(tmp_path, ENGLISH + GERMAN) == ENGLISH_MODEL.name


@pytest.mark.parametrize(
    ("features", "expected"), [("combined", ENGLISH_MODEL), ("lsa", MULTILINGUAL_MODEL)]
)
def test_a_job_that_records_no_model_keeps_the_english_one_if_it_had_one(
    tmp_path, features, expected
):
    fit_job(tmp_path, GERMAN, features="lsa")
    path = tmp_path / "t.csv.fewlabels" / "settings.json"
    settings = json.loads(path.read_bytes())
    settings["options"] |= {"features": features}
    del settings["options"]["embedding_model"]
    path.write_text(json.dumps(settings))
    assert fit_job(tmp_path, GERMAN, features="combined") == expected.name


@pytest.mark.parametrize(
    ("stored", "name", "expected"),
    [
        ({}, "auto", None),
        ({"embedding_model": ENGLISH_MODEL.name}, "auto", ENGLISH_MODEL.name),
        ({"embedding_model": "auto", "kept_model": ENGLISH_MODEL.name}, "auto", ENGLISH_MODEL.name),
        ({"embedding_model": ENGLISH_MODEL.name, "kept_model": None}, "auto", None),
        ({"embedding_model": ENGLISH_MODEL.name}, MULTILINGUAL_MODEL.name, None),
    ],
)
def test_a_study_from_before_the_choice_keeps_the_english_model(tmp_path, stored, name, expected):
    (path := tmp_path / "settings.json").write_text(json.dumps(stored))
    dependencies = find_embedding_dependencies(Config(embedding_model=name), path)
    assert dependencies.values["kept_model"] == expected


@pytest.mark.parametrize(
    ("texts", "features", "name"),
    [(GERMAN, "lsa", "auto"), (GERMAN + ENGLISH, "combined", ENGLISH_MODEL.name)],
)
def test_without_the_multilingual_files_the_next_best_is_used(monkeypatch, texts, features, name):
    fetch_hub_file = sentence_model.fetch_hub_file

    def fetch_english_file(model_name, *arguments, **options):
        if model_name != ENGLISH_MODEL.name:
            raise UserError("The hub is unreachable.")
        return fetch_hub_file(model_name, *arguments, **options)

    monkeypatch.setattr(sentence_model, "fetch_hub_file", fetch_english_file)
    config, note = recommend_config(Config(), texts)
    assert (config.features, config.embedding_model) == ((features,), name)
    assert "unreachable" in note


def test_a_download_states_its_size_first_and_reports_progress(use_hub, monkeypatch, caplog):  # noqa: F811
    sizes, events = {"a.bin": 2_000_000, "b.bin": 3_000_000}, []

    class Mirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("X-Repo-Commit", MULTILINGUAL_MODEL.revision)
            self.send_header("ETag", Path(self.path).stem)
            self.send_header("Content-Length", str(sizes.get(Path(self.path).name, 0)))
            self.end_headers()

        def do_GET(self):
            events.append(f"requested after {len(caplog.messages)} message")
            self.do_HEAD()
            self.wfile.write(bytes(sizes[Path(self.path).name]))

    monkeypatch.setitem(sentence_model.FILE_SIZES, MULTILINGUAL_MODEL.revision, sizes)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 30)
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        use_hub(server.server_port)
        try:
            for _ in range(2):
                MULTILINGUAL_MODEL.download_files(lambda *arguments: events.append(arguments))
        finally:
            server.shutdown()
    (message,) = caplog.messages
    assert "(5 MB)" in message
    assert events.count("requested after 1 message") == 2
    counts = [event[1:] for event in events if isinstance(event, tuple)]
    assert sorted(counts) == counts
    assert set(counts) == {(0, 5), (2, 5), (4, 5), (5, 5)}
    assert counts.count((5, 5)) == 1


def test_the_stated_sizes_are_those_of_the_files():
    for model in ENGLISH_MODEL, MULTILINGUAL_MODEL:
        sizes = sentence_model.FILE_SIZES[model.revision]
        assert {name: model.fetch_file(name).stat().st_size for name in sizes} == sizes
