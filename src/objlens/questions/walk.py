"""The search under the rules of CLEVR's generator, for its templates.

That generator tries each step's options in a random order, depth first, and keeps the first
question whose answer the balance allows. This draws from the same distribution. It is quick because
what can follow a step depends on the objects that the step gives, not on its words, so each dead
end is met once. The options:

- **A description** is any that fits some object of the scene. Where none need fit, there are also
  invented ones: as many again for "is there", and otherwise one for each that fits one object.
- **A relation with a description** must keep out an object that the description fits. Idle pairs,
  which do not, are drawn to make up a tenth of the options.
- **Of two relations**, neither may be idle.
"""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from objlens.questions.search import COMPARISONS, YES_NO, Search
from objlens.questions.table import Bits, Group, Region, Table
from objlens.questions.templates import Step, Template

IDLE_SHARE = 0.1
# What a step gives (a set, a count, or 0 or 1), its relation and its description.
Option = tuple[int, str | None, int]
GIVES: dict[str, Callable[[int], int]] = {"count": int.bit_count, "exist": bool}


class Offer(NamedTuple):
    """A step's options, once the steps before it are filled.

    Attributes:
        drawn: How many more than `fixed` there are, each from `spare`, which has None for a draw
            that a constraint forbids.
        outputs: All that any of them can give.
    """

    fixed: list[Option]
    drawn: int
    spare: Callable[[], Iterator[Option | None]]
    outputs: set[int]


class Walk(Search):
    def __init__(self, table: Table, bits: Bits, random: Callable[[], float]) -> None:
        super().__init__(table, bits, random)
        self._offers: dict[tuple[object, ...], Offer] = {}
        self._patterns = set(bits.patterns)

    def first(
        self, template: Template, allowed: Collection[str]
    ) -> tuple[str, tuple[Group, ...]] | None:
        """A question with one of these answers, if the search finds any."""
        steps, last = template.steps, len(template.steps) - 1
        outputs = [0] * last
        chosen: list[Option] = [(0, None, 0)] * last
        known: dict[tuple[int, ...], bool] = {}

        def leads_on(index: int, output: int) -> bool:
            """Whether some draw of the later options could finish the question."""
            for earlier in steps[index].differs:
                if outputs[earlier] == output:
                    return False
            outputs[index], step = output, steps[index + 1]
            state = index, *[outputs[earlier] for earlier in step.live]
            if (found := known.get(state)) is None:
                if index + 1 == last:
                    found = self._answer(template, state[1:]) in allowed
                else:
                    offered = self._offer(step, outputs).outputs
                    found = any(leads_on(index + 1, each) for each in offered)
                known[state] = found
            return found

        def fill(index: int) -> bool:
            fixed, drawn, spare, _ = self._offer(steps[index], outputs)
            waiting, extras = fixed.copy(), spare()
            while waiting or drawn:
                place = int(self.random() * (len(waiting) + drawn))
                if place < len(waiting):
                    option: Option | None = waiting.pop(place)
                else:
                    option, drawn = next(extras), drawn - 1
                if option is None:
                    continue
                if not leads_on(index, option[0]):
                    waiting = [each for each in waiting if each[0] != option[0]]
                elif index + 1 == last or fill(index + 1):
                    chosen[index] = option
                    return True
            return False

        if not fill(0):
            return None
        groups = tuple(_group(steps, chosen, end) for end in steps[-1].inputs)
        return self._answer(template, tuple(outputs[end] for end in steps[-1].live)), groups

    def _answer(self, template: Template, outputs: tuple[int, ...]) -> str:
        """`outputs` are those of the operands, in the order of their steps."""
        asked, a, b = self.bits.attribute[template.asked], outputs[0], outputs[-1]
        match template.ask:
            case "count":
                return str(a)
            case "exist":
                return YES_NO[a]
            case "query":
                return self.bits.name[self.table.value(a, asked)]
            case "compare":
                return YES_NO[self.table.alike(a, asked) & b > 0]
            case "union":
                return str(((a | outputs[1]) & (b if len(outputs) == 3 else -1)).bit_count())
        if template.steps[-1].inputs != template.steps[-1].live:
            a, b = b, a
        return YES_NO[COMPARISONS[template.ask](a, b)]

    def _offer(self, step: Step, outputs: list[int]) -> Offer:
        given = [outputs[earlier] for earlier in step.inputs]
        key = step.source, step.gives, step.attribute, step.banned, *given
        if (offer := self._offers.get(key)) is None:
            offer = self._offers[key] = self._list(step, given)
        return offer

    def _list(self, step: Step, given: list[int]) -> Offer:
        table, bits = self.table, self.bits
        banned = sum(bits.attribute.get(name, 0) for name in step.banned)
        match step.source:
            case "scene":
                return self._described(step, banned, table.everything)
            case "same":
                alike = table.alike(given[0], bits.attribute[step.attribute])
                return self._described(step, banned, alike & ~given[0])
            case "both":
                one, two = given
                return self._described(step, banned, one & two, (one & ~two, two & ~one))
            case "relate":
                return self._related(step, banned, given[0])
            case "direction":
                around = self.around[given[0].bit_length() - 1]
                fixed: list[Option] = [(within, name, 0) for name, within in around]
            case _:
                values = bits.values[step.attribute]
                fixed = [(table.matches.get(value, 0), None, value) for value in values]
        return _offer(fixed)

    def _described(
        self, step: Step, banned: int, within: int, spares: tuple[int, int] | None = None
    ) -> Offer:
        """With `spares`, a description must fit an object that each relation alone keeps out."""
        matches, give = self.table.matches, GIVES.get(step.gives, int)
        first, last = spares or (0, 0)
        if spares and not (first and last):
            return _offer([])
        fixed: list[Option] = [
            (give(found & within), None, words)
            for words, found in matches.items()
            if not words & banned
            and (not spares or (found & first and found & last))
            and (words or step.gives != "set")
        ]
        if step.gives == "unique":
            return _offer([option for option in fixed if option[0].bit_count() == 1])
        if banned == sum(self.bits.attribute.values()):
            return _offer(fixed)

        def invented() -> Iterator[Option | None]:
            choices = [[0, *values] for values in self.bits.values.values()]
            while True:
                words = sum(map(self.pick, choices))
                found = matches.get(words, 0)
                named = sum(each for each in self.bits.attribute.values() if each & words)
                barred = words & banned or (not words and step.gives == "set")
                idle = spares and not (found & first and found & last)
                usable = named in self._patterns and not barred and not idle
                yield (give(found & within), None, words) if usable else None

        singles = sum((found & within).bit_count() == 1 for found in matches.values())
        drawn = len(matches) if step.gives == "exist" else singles
        outputs = {option[0] for option in fixed} | ({0} if drawn and not spares else set())
        return Offer(fixed, drawn, invented, outputs)

    def _related(self, step: Step, banned: int, referent: int) -> Offer:
        give, gives = GIVES.get(step.gives, int), step.gives
        fewest, most = int(gives not in GIVES), 1 if gives == "unique" else len(self.table.objects)
        narrowing: list[Option] = []
        idle: list[Option] = []
        for name, within in self.around[referent.bit_length() - 1]:
            for words, found in self.table.matches.items():
                if fewest <= (kept := found & within).bit_count() <= most:
                    (idle if kept == found else narrowing).append((give(kept), name, words))
        # The share is taken before the constraints, so forbidden options count towards it.
        drawn = min(round(len(narrowing) * IDLE_SHARE / (1 - IDLE_SHARE)), len(idle))

        def shuffled() -> Iterator[Option | None]:
            left = idle.copy()
            while left:
                option = left.pop(int(self.random() * len(left)))
                yield None if option[2] & banned else option

        fixed = [option for option in narrowing if not option[2] & banned]
        outputs = {each[0] for each in (fixed + idle if drawn else fixed) if not each[2] & banned}
        return Offer(fixed, drawn, shuffled, outputs)


def _offer(fixed: list[Option]) -> Offer:
    return Offer(fixed, 0, lambda: iter(()), {option[0] for option in fixed})


def _group(steps: tuple[Step, ...], chosen: list[Option], index: int) -> Group:
    """A step's words and links. Its sets are left empty, since neither text nor program has any."""
    step, (_, relation, words) = steps[index], chosen[index]
    links = [(relation, referent) for referent in step.inputs]
    if step.source == "both":
        links = [(chosen[each][1], steps[each].inputs[0]) for each in step.inputs]
    referents = tuple((name, _group(steps, chosen, referent)) for name, referent in links)
    return Group(0, 0, words, Region(0, 0, (0, 0), referents))
