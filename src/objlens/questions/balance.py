"""Which of a scene's possible questions are asked, so that answers are hard to guess.

There is one class for each value of `questions.balance`, and one for CLEVR's templates. Each counts
the answers of one block.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from objlens.questions.search import YES_NO, Options, Search
from objlens.questions.table import Bits, Group, descriptions
from objlens.questions.templates import Template
from objlens.questions.walk import Walk

# An answer, and the operands of a question that has it.
Choice = tuple[str, tuple[Group, ...]]
# How many words it counts for, whether one operand's words are all among the other's.
WITHIN_WEIGHT = 3


class Tally:
    """One template's answers so far. No answer may lead the runner-up by more than one."""

    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self._leader: str | None = None
        self._top = 0

    def rarest(self, answers: Iterable[str], random: Callable[[], float]) -> str | None:
        """The least used of these, or None if only the leader is on offer."""
        allowed = [(self.counts.get(a, 0) + random(), a) for a in answers if a != self._leader]
        return min(allowed)[1] if allowed else None

    def add(self, answer: str) -> None:
        count = self.counts[answer] = self.counts.get(answer, 0) + 1
        if count > self._top:
            self._leader, self._top = answer, count
        elif count == self._top:
            self._leader = None


class ByTemplate:
    """Each template's answers are as even as the scenes allow."""

    search: type[Search] = Search
    asks_again = True  # whether a template may have several turns on one scene

    def __init__(self, templates: Sequence[Template], bits: Bits) -> None:
        self.templates, self.bits = templates, bits
        self.tallies = [Tally() for _ in templates]
        self._needs = [_fewest_objects(template) for template in templates]

    def turns(self, search: Search) -> list[int]:
        """The order in which templates are tried on a scene."""
        objects = len(search.table.objects)
        possible = [index for index, need in enumerate(self._needs) if need <= objects]
        return sorted(possible, key=lambda _: search.random())

    def choices(self, template: int, search: Search) -> Iterator[Choice]:
        for options in search.attempts(self.templates[template]):
            if choice := self.choose(template, options, search):
                yield choice

    def choose(self, template: int, options: Options, search: Search) -> Choice | None:
        answer = self.tallies[template].rarest(options, search.random)
        return None if answer is None else (answer, search.pick(options[answer]))

    def add(self, template: int, choice: Choice) -> None:
        self.tallies[template].add(choice[0])


class ByWords(ByTemplate):
    """Yes and no are also even for each word, and for each form that descriptions take.

    Without this, a repeated word hints at "no" in a Compare question. "The cube left of the ball"
    is only said if another cube has another value, and "the small cube" is then often that one.
    """

    def __init__(self, templates: Sequence[Template], bits: Bits) -> None:
        super().__init__(templates, bits)
        # For each category, how many more times each feature came with yes than with no.
        self.leads = {template.category: Counter[Hashable]() for template in templates}

    def choose(self, template: int, options: Options, search: Search) -> Choice | None:
        if self.templates[template].ask in ("count", "union", "query"):
            return super().choose(template, options, search)
        leads, found = self.leads[self.templates[template].category], []
        for answer, fills in options.items():
            groups = search.pick(fills)
            lead = sum(map(leads.__getitem__, self._features(template, groups)))
            if (hint := lead * _sign(answer)) <= 0:
                found.append((hint + search.random(), (answer, groups)))
        return min(found, key=lambda each: each[0])[1] if found else None

    def add(self, template: int, choice: Choice) -> None:
        super().add(template, choice)
        if choice[0] in YES_NO:
            leads = self.leads[self.templates[template].category]
            for feature in self._features(template, choice[1]):
                leads[feature] += _sign(choice[0])

    def _features(self, template: int, groups: tuple[Group, ...]) -> list[Hashable]:
        features: list[Hashable] = [("template", template)]
        form, said = [], Counter[tuple[str, str]]()
        for relation, group in descriptions(groups):
            words = self.bits.spell(group.description)
            form.append(tuple(attribute for attribute, _ in words))
            said.update(words)
            features += [*words, *form[-1], *[("relation", relation)] * bool(relation)]
        features += [("again", word) for word, times in said.items() if times > 1]
        if self.templates[template].hops:
            a, b = groups[0].description, groups[-1].description
            features += [("within", template, not a & ~b, not b & ~a)] * WITHIN_WEIGHT
        return [*features, (template, *form)]


class AsInClevr(ByTemplate):
    """The rule of CLEVR's generator, for its templates.

    The least used templates go first, once each. An answer is refused while it is far commoner than
    the template's others. Nothing keeps the words from hinting at the answer.
    """

    search, asks_again = Walk, False

    def __init__(self, templates: Sequence[Template], bits: Bits, most_objects: int) -> None:
        super().__init__(templates, bits)
        # The generator takes its median over 0 to 10, whatever the scenes hold.
        counts = [str(count) for count in range(max(most_objects, 10) + 1)]
        for template, tally in zip(templates, self.tallies, strict=True):
            answers = counts if template.category == "Count" else YES_NO
            if template.ask == "query":
                answers = [bits.name[bit] for bit in bits.values[template.asked]]
            tally.counts = dict.fromkeys(answers, 0)

    def turns(self, search: Search) -> list[int]:
        used = [sum(tally.counts.values()) for tally in self.tallies]
        return sorted(range(len(used)), key=used.__getitem__)

    def choices(self, template: int, search: Search) -> Iterator[Choice]:
        assert isinstance(search, Walk)
        counts = self.tallies[template].counts
        ranked = sorted(counts.values())
        most = min(1.1 * ranked[-2], 5 * max(ranked[len(ranked) // 2], 5))
        allowed = {answer for answer, count in counts.items() if count <= most}
        if choice := search.first(self.templates[template], allowed):
            yield choice


BALANCES = {"templates": ByTemplate, "words": ByWords}


def _sign(answer: str) -> int:
    return 1 if answer == "yes" else -1


def _fewest_objects(template: Template) -> int:
    """A bound that saves hopeless attempts: referents, spares, and something to ask about."""
    longest = max(len(links) + 2 * links.count("both") for links in template.operands)
    return longest + bool(longest) + (template.ask != "count" and template.ask != "union")
