"""The classes of a job, as they are declared, renamed and merged."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from fewlabels.base import limits
from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.base.texts import coerce_text
from fewlabels.labelling.annotations.events import LabelSet

type ClassList = Iterable[object] | Mapping[Any, object]


def parse_class_list(classes: ClassList) -> dict[str, str]:
    """Return each class's description by its name, from a user's list of names or dict."""
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise UserError(
            f"Give the classes as a list of names or a dict of descriptions, not {classes!r}."
        )
    pairs = classes.items() if isinstance(classes, Mapping) else ((name, "") for name in classes)
    by_key: dict[str, tuple[str, str]] = {}
    for value, description in pairs:
        if name := coerce_text(value):
            by_key.setdefault(make_label_key(name), (name, coerce_text(description)))
    limits.check_label_limits(len(by_key))
    return dict(by_key.values())


class _Rename(NamedTuple):
    """What is needed to undo a rename."""

    class_id: int
    old_name: str
    new_key: str
    previous_id_of_new_key: int | None


class ClassRegistry:
    """Annotations refer to a class by an integer id, which a rename does not change."""

    def __init__(self) -> None:
        self.class_list: dict[str, str] = {}
        """The user's list of names and descriptions, as it was given."""
        self.respelled_ids: set[int] = set()
        """The classes that have been typed in more than one spelling."""
        self._names: list[str] = []
        self._first_positions: list[int] = []
        self._id_by_key: dict[str, int] = {}
        """An old name goes on meaning its class, since old batches still hold it."""
        self._merged_into: dict[int, int] = {}
        self._explicitly_named: set[int] = set()
        self._listed_ids: dict[str, int] = {}
        self._added_id_by_event: dict[str, int] = {}
        self._rename_by_event: dict[str, _Rename] = {}
        self._removed_keys_by_event: dict[str, set[str]] = {}
        """The keys of `_listed_ids` and `_added_id_by_event` that each removal cancels."""

    def __contains__(self, label: str) -> bool:
        return make_label_key(label) in self._id_by_key

    @property
    def names(self) -> list[str]:
        """All classes in order of first use, including those that have no label left."""
        return list(dict.fromkeys(map(self.get_name, range(len(self._names)))))

    @property
    def aliases(self) -> dict[str, str]:
        """The current name of each renamed class, by the key of its old name."""
        names = {key: self.get_name(class_id) for key, class_id in self._id_by_key.items()}
        return {key: name for key, name in names.items() if key != make_label_key(name)}

    @property
    def declared(self) -> dict[str, str]:
        """The description of each class that was listed or added, by its current name."""
        descriptions: dict[str, str] = {}
        removed_keys = set[str]().union(*self._removed_keys_by_event.values())
        for key, class_id in (self._listed_ids | self._added_id_by_event).items():
            if key not in removed_keys:
                name = self.get_name(class_id)
                descriptions[name] = descriptions.get(name) or self.class_list.get(key, "")
        return descriptions

    @property
    def first_positions(self) -> dict[str, int]:
        """The log position of the event that first listed or used each class."""
        pairs = list(enumerate(self._first_positions))
        return {self.get_name(class_id): position for class_id, position in reversed(pairs)}

    def record_position(self, position: int) -> None:
        """Attribute the classes created since the last call to the event at `position`."""
        self._first_positions += [position] * (len(self._names) - len(self._first_positions))

    def register_label(self, label: str) -> int:
        """Return the id of the class that `label` means now, creating the class if it is new."""
        class_id = self._id_by_key.setdefault(make_label_key(label), len(self._names))
        if class_id == len(self._names):
            self._names.append(label)
        elif label != self._names[class_id]:
            self.respelled_ids.add(class_id)
        return class_id

    def get_name(self, class_id: int) -> str:
        while class_id in self._merged_into:
            class_id = self._merged_into[class_id]
        return self._names[class_id]

    def resolve_label(self, label: str) -> str:
        """Return the current name of the class that `label` means, or `label` if it is unknown."""
        class_id = self._id_by_key.get(make_label_key(label))
        return label if class_id is None else self.get_name(class_id)

    def resolve_labels(self, labels: LabelSet) -> LabelSet:
        """Return the current names of the classes that `labels` mean, sorted."""
        return tuple(sorted(set(map(self.resolve_label, labels))))

    def set_spelling(self, class_id: int, name: str) -> bool:
        """Respell a class that no list or rename has named. Return whether its name changed."""
        if class_id in self._explicitly_named or self._names[class_id] == name:
            return False
        self._names[class_id] = name
        return True

    def set_class_list(self, classes: Mapping[str, str]) -> None:
        for removed_keys in self._removed_keys_by_event.values():
            removed_keys -= self.class_list.keys() - classes.keys()
        self.class_list = dict(classes)
        self._listed_ids = {
            name: self._listed_ids[name] if name in self._listed_ids else self._declare_name(name)
            for name in classes
        }

    def add_class(self, name: str, event_id: str) -> None:
        self._added_id_by_event[event_id] = self._declare_name(name)

    def remove_class(self, name: str, event_id: str) -> None:
        """Cancel the class's declarations so far. Any label of it keeps it in use."""
        name, declarations = self.resolve_label(name), self._listed_ids | self._added_id_by_event
        self._removed_keys_by_event[event_id] = {
            key for key, class_id in declarations.items() if self.get_name(class_id) == name
        }

    def rename_class(self, old_name: str, new_name: str, event_id: str) -> None:
        """Rename a class, or merge it into the class that is called `new_name`."""
        self.register_label(old_name)
        class_id, key = self.register_label(self.resolve_label(old_name)), make_label_key(new_name)
        target = self._id_by_key.get(key)
        self._rename_by_event[event_id] = _Rename(class_id, self._names[class_id], key, target)
        self._explicitly_named.add(class_id)
        if (
            target is not None
            and target != class_id
            and make_label_key(self.get_name(target)) == key
        ):
            self._merged_into[class_id], self._names[target] = target, new_name
            self._explicitly_named.add(target)
        else:
            self._names[class_id], self._id_by_key[key] = new_name, class_id

    def undo_event(self, event_id: str) -> None:
        """Undo the addition, removal or rename that the event made, if it made one."""
        self._removed_keys_by_event.pop(event_id, None)
        self._added_id_by_event.pop(event_id, None)
        if event_id not in self._rename_by_event:
            return
        class_id, old_name, new_key, previous_id = self._rename_by_event.pop(event_id)
        self._merged_into.pop(class_id, None)
        self._names[class_id] = old_name
        current_id = self._id_by_key.get(make_label_key(old_name), class_id)
        if current_id != class_id:  # The old name has been declared again since.
            self._merged_into[current_id] = class_id
        self._id_by_key[make_label_key(old_name)] = class_id
        if previous_id is None:
            self._id_by_key.pop(new_key, None)
        else:
            self._id_by_key[new_key] = previous_id

    def _declare_name(self, name: str) -> int:
        """Return the id of the class `name`. A name that was renamed away gets a new class."""
        if make_label_key(self.resolve_label(name)) != make_label_key(name):
            del self._id_by_key[make_label_key(name)]
        class_id = self.register_label(name)
        self._names[class_id] = name
        self._explicitly_named.add(class_id)
        return class_id
