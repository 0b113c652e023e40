"""English for one of CLEVR's templates, as its generator writes it."""

import re
from collections.abc import Callable

from objlens.datasets.scenes import Vocabulary
from objlens.questions.table import Bits, Group, descriptions
from objlens.questions.templates import ATTRIBUTES, Template
from objlens.questions.wording import Wording, plural

PLACEHOLDER = re.compile(r"(<\w+>)(s\b)?")
OPTIONAL = re.compile(r"\[([^\[\]]*)\]")


class ClevrWording(Wording):
    def __init__(
        self,
        vocabulary: Vocabulary,
        bits: Bits,
        random: Callable[[], float],
        synonyms: dict[str, list[str]],
    ) -> None:
        lexicon = {
            "values": dict.fromkeys(ATTRIBUTES, synonyms),
            "relations": synonyms,
            "any_shape": synonyms.get("thing", ["thing"]),
        }
        super().__init__(vocabulary, bits, random, lexicon)

    def text(self, template: Template, groups: tuple[Group, ...]) -> str:
        said, named = {}, []
        for slots, (relation, group) in zip(template.slots, descriptions(groups), strict=True):
            named.append(values := dict(self.bits.spell(group.description)))
            for kind, placeholder in slots.items():
                if kind == "relation":
                    said[placeholder] = self.pick(self.relations[relation or ""])
                elif kind in values:
                    said[placeholder] = self.pick(self.words[kind, values[kind]])
                else:
                    said[placeholder] = self.pick(self.any_shape) if kind == "shape" else ""
        text = PLACEHOLDER.sub(
            lambda found: plural(said[found[1]]) if found[2] else said[found[1]],
            self.pick(template.phrasings),
        )
        text = OPTIONAL.sub(lambda found: found[1] if self.random() < 0.5 else "", text)
        text = " ".join(text.split())
        if template.shared and template.slots[0] and _unlike(named[0], named[1]):
            text = text.replace(" other ", " ").replace(" another ", " a ")
        return text


def _unlike(a: dict[str, str], b: dict[str, str]) -> bool:
    """Whether the generator takes "other" for needless. To it, "thing" is a shape like "cube"."""
    return a.get("shape") != b.get("shape") or any(a[name] != b.get(name, a[name]) for name in a)
