"""Runs a functional program, CLEVR's or ours, on a scene."""

import operator
from collections.abc import Sequence
from typing import Any

from objlens.config.errors import InputError
from objlens.datasets.synthetic.clevr_json import Node
from objlens.questions.table import Bits, Table

# A function's inputs and its output. A prefix is followed by an attribute's name.
SIGNATURES = {
    "scene": ((), "set"),
    "unique": (("set",), "object"),
    "relate": (("object",), "set"),
    "union": (("set", "set"), "set"),
    "intersect": (("set", "set"), "set"),
    "count": (("set",), "integer"),
    "exist": (("set",), "boolean"),
    "less_than": (("integer", "integer"), "boolean"),
    "greater_than": (("integer", "integer"), "boolean"),
    "equal_integer": (("integer", "integer"), "boolean"),
    "equal_object": (("object", "object"), "boolean"),
}
PREFIXED = {
    "filter": (("set",), "set"),
    "same": (("object",), "set"),
    "query": (("object",), "value"),
    "equal": (("value", "value"), "boolean"),
}
OPERATORS: dict[str, Any] = {
    "union": operator.or_,
    "intersect": operator.and_,
    "count": int.bit_count,
    "exist": bool,
    "less_than": operator.lt,
    "greater_than": operator.gt,
    "equal_integer": operator.eq,
    "equal_object": operator.eq,
    "equal": operator.eq,
}


class Executor:
    """Runs programs on the scenes of one vocabulary."""

    def __init__(self, bits: Bits) -> None:
        self.bits = bits
        self.functions = {name: (name, "", *types) for name, types in SIGNATURES.items()}
        for attribute in bits.values:
            for prefix, types in PREFIXED.items():
                self.functions[f"{prefix}_{attribute}"] = (prefix, attribute, *types)

    def answer(self, program: Sequence[Node], table: Table) -> str | None:
        """The answer as text, or None if `unique` finds no object or several."""
        if (found := self._run(program, table)) is None:
            return None
        results, last = found
        if last in ("set", "object"):
            raise InputError(f"the program ends in '{program[-1].function}', which is no answer")
        return ("no", "yes")[results[-1]] if last == "boolean" else str(results[-1])

    def compared(self, program: Sequence[Node], table: Table) -> list[str]:
        """The two counts or values that a valid comparison's last step takes, as text."""
        found = self._run(program, table)
        assert found is not None
        return [str(found[0][index]) for index in program[-1].inputs]

    def _run(self, program: Sequence[Node], table: Table) -> tuple[list[Any], str] | None:
        """Each step's result, and the type of the last."""
        results: list[Any] = []
        types: list[str] = []
        for node in program:
            if node.function not in self.functions:
                raise InputError(f"'{node.function}' is not a function that these scenes support")
            name, attribute, takes, gives = self.functions[node.function]
            if tuple(types[i] for i in node.inputs) != takes:
                raise InputError(f"'{node.function}' takes {' and '.join(takes) or 'no input'}")
            if len(node.values) != (name in ("filter", "relate")):
                raise InputError(f"'{node.function}' has the wrong number of value_inputs")
            inputs = [results[i] for i in node.inputs]
            if name == "unique" and inputs[0].bit_count() != 1:
                return None
            results.append(self._apply(name, attribute, node.values, inputs, table))
            types.append(gives)
        return results, types[-1]

    def _apply(
        self, name: str, attribute: str, values: Sequence[str], inputs: list[Any], table: Table
    ) -> Any:
        match name:
            case "filter":
                bit = self.bits.bit.get((attribute, values[0]))
                return inputs[0] & table.matches.get(bit, 0) if bit else 0
            case "scene":
                return table.everything
            case "unique":
                return inputs[0]
            case "relate":
                if values[0] not in table.related:
                    raise InputError(f"the scenes have no relationship '{values[0]}'")
                return table.related[values[0]][inputs[0].bit_length() - 1]
            case "same":
                return table.alike(inputs[0], self.bits.attribute[attribute]) & ~inputs[0]
            case "query":
                return self.bits.name[table.value(inputs[0], self.bits.attribute[attribute])]
        return OPERATORS[name](*inputs)
