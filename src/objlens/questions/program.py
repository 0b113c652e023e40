"""Functional programs: CLEVR's functions, stored in postfix order.

`scene filter_shape=cube unique relate=left filter_color=red count` counts the red objects to the
left of the cube. Values are percent-encoded.
"""

from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from objlens.questions.table import Bits, Group
from objlens.questions.templates import Template


class Compiler:
    """Writes the program of a filled template."""

    def __init__(self, bits: Bits) -> None:
        self.bits = bits
        self._filters = lru_cache(maxsize=10_000)(self._write_filters)

    def operands(self, template: Template, groups: tuple[Group, ...]) -> list[str]:
        return [self._group(group, template.shared) for group in groups]

    @staticmethod
    def program(template: Template, operands: list[str]) -> str:
        a, b, asked = operands[0], operands[:2][-1], template.asked
        match template.ask:
            case "count" | "exist":
                return f"{a} {template.ask}"
            case "query":
                return f"{a} unique query_{asked}"
            case "compare":
                return f"{a} unique query_{asked} {b} unique query_{asked} equal_{asked}"
            case "union":
                # A third operand is a description that narrows the union.
                return f"{a} {b} union{''.join(operands[2:]).removeprefix('scene')} count"
        return f"{a} count {b} count {template.ask}"

    def _group(self, group: Group, shared: str) -> str:
        sources = [
            f"{self._group(referent, shared)} unique "
            + (_step("relate", relation) if relation else f"same_{shared}")
            for relation, referent in group.region.links
        ]
        if len(sources) == 2:
            sources.append("intersect")
        return (" ".join(sources) or "scene") + self._filters(group.description)

    def _write_filters(self, description: int) -> str:
        words = self.bits.spell(description)
        return "".join(" " + _step(f"filter_{name}", value) for name, value in words)


@lru_cache(maxsize=10_000)
def _step(function: str, value: str) -> str:
    return f"{function}={quote(value, safe='')}"


def arity(function: str) -> int:
    if function in ("union", "intersect", "less_than", "greater_than"):
        return 2
    return 2 if function.startswith("equal_") else int(function != "scene")


def nodes(program: str) -> list[dict[str, Any]]:
    """A stored program as the released CLEVR questions list it."""
    listed: list[dict[str, Any]] = []
    stack: list[int] = []
    for step in program.split():
        function, has_value, value = step.partition("=")
        first = len(stack) - arity(function)
        inputs, stack[first:] = stack[first:], [len(listed)]
        values = [unquote(value)] if has_value else []
        listed.append({"inputs": inputs, "function": function, "value_inputs": values})
    return listed
