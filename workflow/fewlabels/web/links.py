"""The annotators' private links, which `links.json` in the state directory keeps over restarts."""

import os
import secrets
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, PrivateAttr, ValidationError

from fewlabels.base.errors import UserError
from fewlabels.base.files import write_atomically, write_file
from fewlabels.base.names import make_label_key

LINKS_NAME = "links.json"


def create_token() -> str:
    return secrets.token_urlsafe(24)


class TeamLinks(BaseModel):
    """The field names are the file's keys."""

    annotators: list[str] = []
    """The names whose links work. Others keep their token, in case they are listed again."""
    tokens: dict[str, str] = {}
    """By the key of the annotator's name."""
    port: int = 0
    public_url: str = ""
    secret_key: str = Field(default_factory=create_token)
    """It signs the cookies, so that an open page goes on after a restart."""
    _directory: Path = PrivateAttr()

    @classmethod
    def read_file(cls, state_directory: Path) -> Self:
        path = state_directory / LINKS_NAME
        try:
            links = cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except ValidationError as error:
            raise UserError(
                f"{path} is damaged. It holds no labels: remove it, and pass --annotators again."
            ) from error
        links._directory = state_directory
        return links

    def set_annotators(self, names: list[str]) -> None:
        by_key = {make_label_key(name): name for name in (" ".join(n.split()) for n in names)}
        if "" in by_key:
            raise UserError("--annotators has an empty name.")
        self.annotators = list(by_key.values())
        self.tokens = {key: create_token() for key in by_key} | self.tokens

    def get_token(self, annotator: str) -> str:
        return self.tokens[make_label_key(annotator)]

    def format_url(self, annotator: str) -> str:
        origin = self.public_url or f"http://127.0.0.1:{self.port}"
        return f"{origin}/?token={self.get_token(annotator)}"

    def replace_token(self, annotator: str) -> None:
        """Revoke the annotator's link, also in browsers that have opened it, and issue another."""
        if annotator not in self.annotators:
            raise UserError(f'"{annotator}" has no link.')
        self.tokens[make_label_key(annotator)] = create_token()
        self.write_file()

    def write_file(self) -> None:
        """Write the links so that only their owner can read them, and git ignores them."""
        if not (ignore_path := self._directory / ".gitignore").exists():
            write_file(ignore_path, f"{LINKS_NAME}\ncache/\nleases/\nlock\n")
        with write_atomically(self._directory / LINKS_NAME, durable=True) as path:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(self.model_dump_json(indent=2))
