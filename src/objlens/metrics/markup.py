"""A reply as a person reads it: without the reasoning and the formatting of chat models.

The reference scorers predate both. POPE's reads `**No**` as yes, and CHAIR's counts an object that
the model only thought about.
"""

import re

_THOUGHT = "think|thinking|thought|reasoning"
_TAG = re.compile(
    rf"(?P<open><(?:{_THOUGHT})>|\[think\]|◁think▷)"
    rf"|(?P<close></(?:{_THOUGHT})>|\[/think\]|◁/think▷)"
    r"|(?P<answer><answer>)",
    re.IGNORECASE,
)
_FORMATTING = re.compile(
    r"(?<![*`])[*`]++(?=\S)|(?<=[^\s*`])[*`]++"  # emphasis touches its word, unlike a list's bullet
    r"|(?<!\w)_++|(?<!_)_++(?!\w)"  # not the underscore in hot_dog
    r"|^#{1,6} |</answer>|<\|(?:begin|end)_of_box\|>",
    re.IGNORECASE | re.MULTILINE,
)
_SPACE = re.compile(r"[^\S\n]|[\u180e\u200b\u2060\ufeff]")  # the last four have no width

_ECHO = re.compile(r"\byes(?: or | ?/ ?)no\b")
# Within a sentence, "no" is the answer only where no noun follows it.
_ANSWER = re.compile(r"\b(?:(yes|yeah|yep)|nope|no(?! *\w|-\w))\b|^\W*no\b(?! doubt)")
_DOUBT = re.compile(
    r"(?:not|n't|unable to|hard to|difficult to|impossible to) (?:be )?"
    r"(?:sure|certain|know|tell|say|determine)|\b(?:unclear|unsure|maybe|perhaps|possibly)\b"
)
_DENIAL = re.compile(r"\b(?:no(?! doubt|-\w)|not|cannot|none|nothing|neither|absent|false)\b|n't\b")
_CLAIM = re.compile(r"\b(?:is|are|there's|it's|see|seen|shows|contains|has|does|true|correct)\b")


def stripped(reply: str) -> str:
    """What the reply says, on one line if it had markup. Reasoning that never ends says nothing."""
    said: list[str] = []
    start, thinking = 0, False
    for tag in _TAG.finditer(reply):
        if tag["open"] and not thinking:
            said.append(reply[start : tag.start()])
        elif not thinking:
            # `<answer>`; or the end of reasoning that the chat template, not the model, opened.
            said.clear()
        if not (thinking and tag["answer"]):
            start, thinking = tag.end(), bool(tag["open"])
    if not thinking:
        said.append(reply[start:])
    text = _FORMATTING.sub("", " ".join(said))
    return _SPACE.sub(" ", reply if text == reply else " ".join(text.split()))


def meaning(reply: str) -> bool | None:
    """The answer to a yes-or-no question, or None if the reply gives none.

    The first yes or no counts. Without either, the first sentence doubts, denies or affirms.
    """
    text = _ECHO.sub("", stripped(reply).lower().replace("’", "'")).lstrip(" .?\n")
    if answer := _ANSWER.search(text):
        return bool(answer[1])
    sentence = re.split(r"[.!?]", text, maxsplit=1)[0]
    if _DOUBT.search(sentence):
        return None
    return False if _DENIAL.search(sentence) else True if _CLAIM.search(sentence) else None
