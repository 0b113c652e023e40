"""A plain executor, a reader of the English, and the rules of a fair question.

Nothing here uses objlens. A scene is CLEVR's JSON, and a program is a tree of
`(function, value, *inputs)`.
"""

import re

ATTRIBUTES = ("size", "color", "material", "shape")
SCENE = ("scene", None)
SYNONYMS = {
    "big": "large",
    "tiny": "small",
    "medium-sized": "medium",
    "metallic": "metal",
    "shiny": "metal",
    "matte": "rubber",
    "block": "cube",
    "ball": "sphere",
    "oval": "ellipse",
    "object": "thing",
}
DIRECTIONS = {
    r"to the left of|further left than": "left",
    r"to the right of|further right than": "right",
    r"in front of": "front",
    r"behind": "behind",
    r"above|higher up than": "above",
    r"below|lower down than": "below",
}


class NotUniqueError(Exception):
    pass


def tree(nodes, index=-1):
    node = nodes[index]
    value = node["value_inputs"][0] if node["value_inputs"] else None
    inputs = (tree(nodes, each) for each in node["inputs"])
    return (node.get("function") or node["type"], value, *inputs)


def run(program, scene):
    function, value, *inputs = program
    objects, given = scene["objects"], [run(each, scene) for each in inputs]
    kind, _, attribute = function.partition("_")
    if function == "scene":
        return set(range(len(objects)))
    if function == "unique":
        if len(given[0]) != 1:
            raise NotUniqueError
        return min(given[0])
    if function == "relate":
        return set(scene["relationships"][value][given[0]])
    if kind == "filter":
        return {i for i in given[0] if objects[i][attribute] == value}
    if kind == "same":
        wanted = objects[given[0]][attribute]
        return {i for i, o in enumerate(objects) if o[attribute] == wanted} - {given[0]}
    if kind == "query":
        return objects[given[0]][attribute]
    return {
        "count": len,
        "exist": bool,
        "union": set.union,
        "intersect": set.intersection,
        "equal": lambda a, b: a == b,
        "less": lambda a, b: a < b,
        "greater": lambda a, b: a > b,
    }[kind](*given)


def answer(program, scene):
    result = run(program, scene)
    return ("yes" if result else "no") if isinstance(result, bool) else str(result)


def walk(program):
    yield program
    for each in program[2:]:
        yield from walk(each)


def is_link(node):
    return node[0] == "relate" or node[0].startswith("same_")


def source(node):
    """What a run of filters is applied to."""
    return source(node[2]) if node[0].startswith("filter_") else node


def words(node):
    return {node[:2], *words(node[2])} if node[0].startswith("filter_") else set()


def without(node, link):
    return SCENE if node is link else (*node[:2], *(without(each, link) for each in node[2:]))


def faults(program, scene):
    """The ways in which a question is degenerate or gives its answer away."""
    found, nodes = set(), list(walk(program))
    functions = {node[0] for node in nodes}
    hidden = {name.partition("_")[2] for name in functions if name.startswith("query_")}
    if {f"filter_{attribute}" for attribute in hidden} & functions:
        found.add("names the asked attribute")

    def referents(node):
        return [run(each, scene) for each in walk(node) if each[0] == "unique"]

    if len(set(referents(program))) < len(referents(program)):
        found.add("an object plays two parts")

    for parent in nodes:
        if parent[0] in ("count", "exist") and run(parent[2], scene) & set(referents(program)):
            found.add("an object plays two parts")
        if parent[0] not in ("count", "exist", "unique"):
            continue
        whole = parent[2]
        asked = [node[0][6:] for node in nodes if node[0][:6] == "query_" and node[2] is parent]
        for side in whole[2:] if whole[0] == "union" else [whole]:
            start = source(side)
            for link in filter(is_link, start[2:] if start[0] == "intersect" else [start]):
                kept = run(whole, scene)
                gained = run(without(whole, link), scene) - kept - set(referents(side))
                for attribute in asked:
                    value = scene["objects"][min(kept)][attribute]
                    gained = {i for i in gained if scene["objects"][i][attribute] != value}
                if not gained:
                    found.add("a link adds nothing")
                if f"filter_{link[0][5:]}" in {node[0] for node in walk(side)}:
                    found.add("names the shared attribute")

    pair = None
    if program[0] in ("less_than", "greater_than", "equal_integer"):
        pair = program[2][2], program[3][2]
    elif program[2][0] == "union":
        pair = program[2][2:]
    for a, b in (pair, pair[::-1]) if pair else ():
        if source(a) == SCENE and words(a) <= words(b):
            found.add("one operand includes the other")
    return found


def read(text, attributes):
    """The program that an English question states, and the operands that it calls "other"."""
    kinds = {value: name for name, values in attributes.items() for value in values}
    text = text.lower().replace("monkey head", "monkey")
    text = re.sub(
        r"how many (objects|things) (are either|could be|does that make|have you)", "UNION", text
    )
    for pattern, name in DIRECTIONS.items():
        text = re.sub(pattern, f"relate:{name}", text)
    text = text.replace("and relate:", "AND relate:")
    compared = re.search(r"(?:match in|same|share its) (\w+)", text)
    about_two = re.match(r"(is|are|do|does|compare) the (?!scene|count)", text)
    if not (compared and about_two):
        compared = None
        text = re.sub(r"the same (\w+) as", r"same:\1", text)
        text = re.sub(r"share its (\w+)", r"same:\1 it", text)

    tokens = []
    for word in re.findall(r"[\w:-]+", text):
        word = SYNONYMS.get(word) or SYNONYMS.get(word.removesuffix("s")) or word
        word = word[:-1] if word[:-1] in (*kinds, "thing") and word[-1] == "s" else word
        if word in (*kinds, "thing", "both", "AND", "other", "another") or ":" in word:
            tokens.append(word)
        elif word == "it" and ":" in tokens[-1]:
            tokens.append("IT")

    operands, others = [], []

    def link():
        kind, name = tokens.pop(0).split(":")
        inner = operands.pop() if tokens[0] == "IT" and tokens.pop(0) else phrase()
        head = ("relate", name) if kind == "relate" else (f"same_{name}", None)
        return (*head, ("unique", None, inner))

    def phrase():
        other = tokens[0] in ("other", "another") and tokens.pop(0)
        said = [tokens.pop(0)]
        while said[-1] != "thing" and kinds[said[-1]] != "shape":
            said.append(tokens.pop(0))
        node = SCENE
        if tokens[:1] == ["both"]:
            tokens.pop(0)
            first = link()
            assert tokens.pop(0) == "AND"
            node = ("intersect", None, first, link())
        elif tokens and ":" in tokens[0]:
            node = link()
        for word in said:
            node = node if word == "thing" else (f"filter_{kinds[word]}", word, node)
        if other:
            others.append(node)
        return node

    while tokens:
        operand = phrase()
        operands.append(operand)

    def query(attribute, operand):
        return (f"query_{attribute}", None, ("unique", None, operand))

    if "UNION" in text:
        return ("count", None, ("union", None, *operands)), others
    if compared:
        return (f"equal_{compared[1]}", None, *(query(compared[1], o) for o in operands)), others
    if len(operands) == 2:
        hints = {"less_than": "fewer|lower", "greater_than": "more|higher"}
        hints["equal_integer"] = "exactly as many|equal"
        (function,) = (name for name, hint in hints.items() if re.search(hint, text))
        return (function, None, *(("count", None, operand) for operand in operands)), others
    (operand,) = operands
    if asked := re.search(rf"(?:what|which|its|name the) ({'|'.join(ATTRIBUTES)})|made of", text):
        return query(asked[1] or "material", operand), others
    return ("count" if re.search("how many|you count", text) else "exist", None, operand), others


def as_json(scenes):
    """objlens's arrays as CLEVR's JSON."""
    names, listed = scenes.vocabulary.attributes, []
    for index, count in enumerate(scenes.counts):
        objects = [
            {name: names[name][code] for name, code in zip(names, codes, strict=True)}
            for codes in scenes.attributes[index, :count]
        ]
        relationships = {
            name: [row.nonzero()[0].tolist() for row in rows[:count]]
            for name, rows in zip(scenes.vocabulary.relations, scenes.relations[index], strict=True)
        }
        listed.append({"image_index": index, "objects": objects, "relationships": relationships})
    return listed
