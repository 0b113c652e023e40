"""Templates fitted to a data set, with their answers and categories. Ours are `templates.yaml`."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAML

from objlens.config.errors import InputError
from objlens.config.questions import QuestionSettings
from objlens.datasets.scenes import Vocabulary

if TYPE_CHECKING:
    from objlens.questions.clevr_templates import ClevrTemplates

Links = tuple[str, ...]
# A description's placeholders, by attribute, and under "relation" that of the link to it.
Slots = dict[str, str]

# Both in the order of the paper's columns.
CATEGORIES = {
    "exist": "Exist",
    "count": "Count",
    "union": "Count",
    "less_than": "Less",
    "greater_than": "Greater",
    "equal_integer": "Equal",
    "compare": "Compare",
    "query": "Query",
}
ATTRIBUTES = ("shape", "color", "material", "size")


@dataclass(frozen=True)
class Step:
    """One choice in filling a template of CLEVR's. Other steps are named by their places.

    Attributes:
        source: A description within the `scene`, a link (`relate`, `same`) or `both` of two
            directions; a `direction` alone; one `value` of an attribute; or the `answer`.
        gives: For a description, a `unique` object, a `set`, its `count`, or whether any `exist`.
        attribute: That of `same` or `value`.
        banned: The attributes that the description may not name.
        differs: The steps that must not give the same.
        live: The earlier steps that this one or a later one reads.
    """

    source: str
    gives: str
    inputs: tuple[int, ...]
    attribute: str = ""
    banned: frozenset[str] = frozenset()
    differs: tuple[int, ...] = ()
    live: tuple[int, ...] = ()


@dataclass(frozen=True)
class Template:
    """One form of question.

    Attributes:
        id: Such as `same_attribute.query/shape/color`: the key, then `asked`, then `shared`.
        asked: The attribute that is queried or compared, if any.
        shared: The attribute of a `same` link, if any.
        steps, slots: Only CLEVR's have these. `slots` are in the order of `table.descriptions`.
    """

    id: str
    ask: str
    operands: tuple[Links, ...]
    phrasings: tuple[str, ...]
    asked: str = ""
    shared: str = ""
    steps: tuple[Step, ...] = ()
    slots: tuple[Slots, ...] = ()

    @property
    def family(self) -> str:
        return self.id.partition(".")[0]

    @property
    def category(self) -> str:
        return f"{CATEGORIES[self.ask]} {self.asked.title()}".strip()

    @property
    def hops(self) -> int:
        return sum(len(links) + links.count("both") for links in self.operands)


def templates(
    vocabulary: Vocabulary, settings: QuestionSettings, clevr: "ClevrTemplates | None" = None
) -> list[Template]:
    """Those of CLEVR's templates, or else of ours, that the settings and the vocabulary allow."""
    fitted = clevr.fitting(vocabulary) if clevr else _own(vocabulary)
    allowed = [t for t in fitted if t.family in settings.families and t.hops <= settings.max_hops]
    if not allowed:
        raise InputError(
            f"No question template fits families {', '.join(settings.families)} with max_hops "
            f"{settings.max_hops} on these scenes. Add a family, or raise max_hops."
        )
    return allowed


def _own(vocabulary: Vocabulary) -> list[Template]:
    varied = [name for name, values in vocabulary.attributes.items() if len(values) > 1]
    varied.sort(key=_rank)
    fitted = []
    for key, entry in _entries().items():
        operands = tuple(map(tuple, entry["of"]))
        kinds = {kind for links in operands for kind in links}
        if kinds - {"same"} and not vocabulary.relations:
            continue
        for asked, shared in product(
            varied if entry["ask"] in ("query", "compare") else [""],
            varied if "same" in kinds else [""],
        ):
            # Referents are described without these two, so some other attribute must remain.
            if shared and (asked == shared or not set(varied) - {asked, shared}):
                continue
            name = "/".join(filter(None, (key, asked, shared)))
            said = (text if isinstance(text, str) else text.get(asked) for text in entry["say"])
            phrasings = tuple(filter(None, said))
            fitted.append(Template(name, entry["ask"], operands, phrasings, asked, shared))
    return fitted


def answers(vocabulary: Vocabulary) -> tuple[str, ...]:
    """Yes and no, every count, and every value of every attribute."""
    values = [value for values in vocabulary.attributes.values() for value in values]
    counts = map(str, range(vocabulary.max_objects + 1))
    return tuple(dict.fromkeys(["yes", "no", *counts, *values]))


def categories(fitted: list[Template]) -> tuple[str, ...]:
    """The categories that these templates report under."""
    ordered = sorted(fitted, key=lambda t: (list(CATEGORIES).index(t.ask), _rank(t.asked)))
    return tuple(dict.fromkeys(template.category for template in ordered))


def _rank(attribute: str) -> tuple[int, str]:
    return (*ATTRIBUTES, attribute).index(attribute), attribute


@cache
def _entries() -> dict[str, Any]:
    return YAML(typ="safe").load(Path(__file__).with_suffix(".yaml"))
