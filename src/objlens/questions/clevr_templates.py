"""Reads the template files of CLEVR's generator (Johnson et al., CVPR 2017).

Each is a program with placeholders, such as `<C2>` for a second colour. It becomes a `Template`,
with a `Step` for each choice that filling it takes. Read `walk.py` for how they are filled.
"""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from objlens.config.errors import InputError
from objlens.datasets.layout import read_json
from objlens.datasets.scenes import Vocabulary
from objlens.questions.search import COMPARISONS
from objlens.questions.template_files import template_files
from objlens.questions.templates import ATTRIBUTES, Links, Slots, Step, Template

PLACEHOLDER = re.compile(r"<\w+>")
MOST_BYTES, MOST_NODES = 1 << 20, 12
# The search is exhaustive, and its cost grows with the fourth power of this.
MOST_OBJECTS = 16
CHAINS = ("zero_hop", "one_hop", "two_hop", "three_hop")


class ClevrTemplates(NamedTuple):
    templates: list[Template]
    synonyms: dict[str, list[str]]

    def fitting(self, vocabulary: Vocabulary) -> list[Template]:
        """Without those that ask about an attribute, or need relations, that the scenes lack."""
        remedy = "Use objlens's own templates for these scenes."
        if unknown := sorted(set(vocabulary.attributes) - set(ATTRIBUTES)):
            raise InputError(f"CLEVR's templates have no place for '{unknown[0]}'. {remedy}")
        if vocabulary.max_objects > MOST_OBJECTS:
            raise InputError(
                f"CLEVR's templates take at most {MOST_OBJECTS} objects a scene, "
                f"not {vocabulary.max_objects}. {remedy}"
            )
        varied = {"", *(name for name, values in vocabulary.attributes.items() if len(values) > 1)}
        return [
            template
            for template in self.templates
            if {template.asked, *(step.attribute for step in template.steps)} <= varied
            and (vocabulary.relations or not any("relation" in each for each in template.slots))
        ]


def read(folder: Path) -> ClevrTemplates:
    words, *lists = template_files(folder)
    synonyms = _json(words, dict)
    for word, said in synonyms.items():
        if not (said and isinstance(said, list) and all(isinstance(each, str) for each in said)):
            raise InputError(f"{words}: '{word}' needs a list of words. Correct it.")
    templates = []
    for file in lists:
        for index, entry in enumerate(_json(file, list)):
            try:
                templates.append(_Reader(entry).template(f"{file.stem}/{index}"))
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                cause = error if type(error) is _FormError else f"it is malformed ({error!r})"
                raise InputError(
                    f"{file}, template {index}: {cause}. Correct or remove it."
                ) from None
    return ClevrTemplates(templates, synonyms)


def _json(file: Path, kind: type) -> Any:
    if file.stat().st_size > MOST_BYTES or not isinstance(found := read_json(file), kind):
        form = "list" if kind is list else "object"
        raise InputError(f"{file} must hold a JSON {form} of at most 1 MB, as CLEVR's does.")
    return found


class _FormError(ValueError):
    """A template is not built as one of CLEVR's ninety."""


class _Value(NamedTuple):
    """A node's output: that of a step, or of a function of some steps, such as `union`."""

    function: str
    steps: tuple[int, ...] = ()
    attribute: str = ""


@dataclass
class _Reader:
    entry: dict[str, Any]
    steps: list[Step] = field(default_factory=list)
    slots: list[Slots] = field(default_factory=list)

    def template(self, name: str) -> Template:
        if len(nodes := self.entry["nodes"]) > MOST_NODES:
            raise _FormError(f"it has over {MOST_NODES} nodes")
        values: list[_Value] = []
        for node in nodes:
            values.append(self._value(node, [values[index] for index in node["inputs"]]))
        self._constrain(values)
        ask, ends, asked = values[-1]
        if ask not in ("count", "exist", "query", "compare", "union_count", *COMPARISONS):
            raise _FormError("its last node gives no answer")
        ask = ask.removesuffix("_count")
        shared = {step.attribute for step in self.steps if step.source == "same"}
        if len(shared) > 1:
            raise _FormError("it shares more than one attribute")
        operands = tuple(self._links(end) for end in ends[:2])
        slots = tuple(each for end in ends for each in self._spoken(end))
        phrasings = tuple(self.entry["text"])
        self._check(phrasings, slots)
        steps = tuple(self._with_live(ends))
        identity = f"{_family(ask, operands)}.{name}"
        return Template(identity, ask, operands, phrasings, asked, "".join(shared), steps, slots)

    def _value(self, node: dict[str, Any], inputs: list[_Value]) -> _Value:
        function, _, attribute = (name := node["type"]).partition("_")
        steps = tuple(step for each in inputs for step in each.steps)
        takes = [each.function for each in inputs]
        if found := re.fullmatch(r"(relate_)?filter(?:_(unique|count|exist))?", name):
            source = "relate" if found[1] and takes == ["unique"] else takes[0]
            gives = found[2] or "set"
            if (source == "relate") != bool(found[1]) or (source, gives) == ("both", "exist"):
                source = ""
            if source in ("scene", "relate", "same", "both"):
                return self._step(node, Step(source, gives, steps, inputs[0].attribute))
        match function if attribute in ATTRIBUTES else name, takes:
            case "scene", []:
                return _Value("scene")
            case "relate", ["unique"]:
                return self._step(node, Step("direction", "direction", steps))
            case (("same" | "query"), ["unique"]) if attribute:
                return _Value(function, steps, attribute)
            case (("count" | "exist"), ["same"]):
                return self._step(node, Step("same", name, steps, inputs[0].attribute))
            case "intersect", ["direction", "direction"]:
                return _Value("both", steps)
            case "union", ["set", "set"]:
                return _Value("union", steps)
            case "filter", ["union"] if len(steps) == 2:
                narrowed = self._step(node, Step("value", "set", (), attribute))
                return _Value("union", steps + narrowed.steps)
            case "count", ["union"]:
                return _Value("union_count", steps)
            case "equal", ["query", "query"] if {each.attribute for each in inputs} == {attribute}:
                return _Value("compare", steps, attribute)
            case _, ["count", "count"] if name in COMPARISONS:
                return _Value(name, steps)
        raise _FormError(f"none of CLEVR's templates has '{name}' at that place")

    def _step(self, node: dict[str, Any], step: Step) -> _Value:
        kinds = {each["name"]: each["type"].lower() for each in self.entry["params"]}
        slots = {kinds[name]: name for name in node.get("side_inputs", ())}
        if ("relation" in slots) != (step.source in ("relate", "direction")):
            raise _FormError(f"'{node['type']}' has the wrong side_inputs")
        self.slots.append(slots)
        self.steps.append(replace(step, banned=frozenset(ATTRIBUTES) - set(slots)))
        return _Value(step.gives, (len(self.steps) - 1,))

    def _constrain(self, values: list[_Value]) -> None:
        for constraint in self.entry["constraints"]:
            match constraint["type"], constraint["params"]:
                case "NULL", [name]:
                    for index, slots in enumerate(self.slots):
                        banned = {kind for kind in slots if slots[kind] == name}
                        step = self.steps[index]
                        self.steps[index] = replace(step, banned=step.banned | banned)
                case "OUT_NEQ", [one, other]:
                    (first,), (last,) = sorted((values[one].steps, values[other].steps))
                    if not values[one].function == values[other].function == self.steps[last].gives:
                        raise _FormError("OUT_NEQ compares two unlike nodes")
                    step = self.steps[last]
                    self.steps[last] = replace(step, differs=(*step.differs, first))
                case kind, _:
                    raise _FormError(f"none of CLEVR's templates has such a constraint {kind}")

    def _check(self, phrasings: tuple[str, ...], spoken: tuple[Slots, ...]) -> None:
        """A text that left out a filled placeholder would not have the program's answer."""
        known = {name for slots in spoken for name in slots.values()}
        needed = {
            name
            for step, slots in zip(self.steps, self.slots, strict=True)
            for kind, name in slots.items()
            if kind not in step.banned
        }
        if not phrasings or len(known) < sum(map(len, self.slots)):
            raise _FormError("it needs a text, and each placeholder in one node that is used")
        for text in phrasings:
            used = set(PLACEHOLDER.findall(text))
            if odd := (needed - used) | (used - known):
                raise _FormError(f"a text and the nodes disagree on {min(odd)}")

    def _links(self, index: int) -> Links:
        step = self.steps[index]
        if step.source == "scene":
            return ()
        return ("both",) if step.source == "both" else (step.source, *self._links(step.inputs[0]))

    def _spoken(self, index: int, relation: str = "") -> list[Slots]:
        """A description's placeholders, with that of the relation to it; then its referents'."""
        step, slots = self.steps[index], dict(self.slots[index])
        onward = slots.pop("relation", "")
        inner = [each for referent in step.inputs for each in self._spoken(referent, onward)]
        if step.source == "direction":
            return inner
        return [slots | ({"relation": relation} if relation else {}), *inner]

    def _with_live(self, ends: tuple[int, ...]) -> list[Step]:
        """The steps, and a last one that answers, each with the earlier ones that still matter."""
        steps = [*self.steps, Step("answer", "answer", ends)]
        for index, step in enumerate(steps):
            read = {each for later in steps[index:] for each in (*later.inputs, *later.differs)}
            steps[index] = replace(step, live=tuple(sorted(each for each in read if each < index)))
        return steps


def _family(ask: str, operands: tuple[Links, ...]) -> str:
    if len(operands) == 2:
        return {"union": "or", "compare": "compare_attribute"}.get(ask, "compare_integer")
    for link, family in (("both", "and"), ("same", "same_attribute")):
        if link in operands[0]:
            return family
    return CHAINS[len(operands[0])]
