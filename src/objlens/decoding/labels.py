"""Which words of a text name a detector's classes."""

from collections.abc import Iterable
from pathlib import Path

from ruamel.yaml import YAML

from objlens.metrics.mentions import Mention, Vocabulary


class Labels:
    """Finds the names given, in the singular or plural, and with `everyday` their other names."""

    def __init__(self, names: Iterable[str], everyday: bool = False) -> None:
        classes = {name: name for name in names}
        if everyday:
            known = YAML(typ="safe").load(Path(__file__).with_suffix(".yaml"))
            if classes.keys() >= set(known["unlearnt"]):
                classes = {name: name for name in classes if name not in known["unlearnt"]}
            others = ((name, each) for name in classes for each in known["names"].get(name, ()))
            classes = {each: name for name, each in others} | classes
        self._vocabulary = Vocabulary(classes, ("singulars", "synonyms"))

    def mentions(self, text: str) -> list[Mention]:
        """The bare word "orange" is left out, since it is mostly the colour."""
        found = self._vocabulary.mentions(text)
        return [each for each in found if text[each.start : each.stop].lower() != "orange"]
