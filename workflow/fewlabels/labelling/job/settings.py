"""`settings.json` in the state directory: the format, the options, and a list of the batches."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import TypeAdapter

from fewlabels.base.errors import UserError
from fewlabels.base.files import write_file
from fewlabels.features.sentence_model import ENGLISH_MODEL
from fewlabels.labelling.annotations.events import BatchPurpose

STATE_FORMAT = 3
SETTINGS_NAME = "settings.json"


class BatchRecord(NamedTuple):
    """What is needed to read a batch again if the ledger is lost. It is stored as a JSON array."""

    file: str
    mark: str
    purpose: BatchPurpose
    annotator: str


@dataclass
class JobSettings:
    format: int = STATE_FORMAT
    options: dict[str, Any] = field(default_factory=dict)
    batches: list[BatchRecord] = field(default_factory=list)
    format_1_checksums: dict[str, str] = field(default_factory=dict)
    """The checksum of each file that a job of format 1 wrote."""

    @classmethod
    def read_file(cls, state_directory: Path) -> Self:
        path = state_directory / SETTINGS_NAME
        if not path.exists():
            return cls()
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > STATE_FORMAT:
                raise UserError(
                    f"{state_directory} was written by a later fewlabels. Upgrade to read it."
                )
            options = dict(stored.get("options", {}))
            if options.get("features") in ("combined", "embeddings"):
                # Formats 1 and 2 record the sentence model only if the user chose it.
                options.setdefault("embedding_model", ENGLISH_MODEL.name)
            return cls(
                stored["format"],
                options,
                TypeAdapter(list[BatchRecord]).validate_python(stored.get("batches", [])),
                dict(stored.get("written", {})),
            )
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(
                f"{path} is damaged. It holds no labels: remove it, and give the options again."
            ) from error

    def write_file(self, state_directory: Path) -> None:
        """Write the settings in the current format. Call this under the log's lock."""
        path = state_directory / SETTINGS_NAME
        stored = {"format": STATE_FORMAT, "options": self.options, "batches": self.batches}
        content = (json.dumps(stored, indent=2, ensure_ascii=False) + "\n").encode()
        if not path.exists() or path.read_bytes() != content:
            write_file(path, content, durable=True)
