"""The disk budget, as an argument of the steps that store features or text states."""

from objlens.config.study import Study
from objlens.engine.artifact import Outside


def budget(study: Study) -> dict[str, Outside]:
    """The disk budget. It changes no result, so it is not part of any fingerprint."""
    return {"cache_gb": Outside(None, study.cache_gb)}
