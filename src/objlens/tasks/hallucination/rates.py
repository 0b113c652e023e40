"""What this task's jobs are expected to take. Language models are too large for a timed trial."""

import math
import re

from objlens.config.decoders import Degf, Detecting, Opera, Regular
from objlens.config.errors import InputError
from objlens.engine.artifact import Artifact, resolve
from objlens.engine.costs import Basis, Estimate
from objlens.engine.gpu_rates import BANDWIDTH, CONVOLUTIONAL, WIDE
from objlens.tasks.shared.meter import Meter, weights

# As in LLaVA-1.5: the tokens of a picture and its prompt, and the operations of one pass.
PROMPT_TOKENS, OPERATIONS = 600, 1500
USUAL_PARAMETERS, PARAMETER_BYTES = 7e9, 2
# Of Stable Diffusion 1.5: one step with and without the text, and the download.
DRAWING_FLOPS, GENERATOR_BYTES = 1.6e12, 5.5e9
# LLaVA-1.5's keys and values of one token, in numbers. They grow about as the size to the 2/3.
CACHED = 2 * 32 * 4096
# The usual helper models: parameters, and the bytes in which each is published.
HELPERS = {
    "hf:IDEA-Research/grounding-dino-tiny": (0.17e9, 4),
    "hf:facebook/detr-resnet-50": (0.04e9, 4),
    "hf:Salesforce/blip-itm-large-coco": (0.45e9, 4),
    "hf:Salesforce/blip2-flan-t5-xxl": (12.2e9, 4),
    "hf:Qwen/Qwen2.5-7B-Instruct": (7.6e9, 2),
    "hf:google/flan-t5-base": (0.25e9, 4),
    "hf:khhuang/zerofec-qa2claim-t5-base": (0.22e9, 4),
}
# These run at the study's precision, the other helpers in float32.
WRITERS, SMALL_HELPER = ("rewriter", "answerer", "claims"), 0.4e9
POPE_IMAGES, POPE_QUESTIONS, MME_QUESTIONS = 500, 6, 240  # POPE's are of one image, in one split


def object_maps(job: Artifact, basis: Basis) -> Estimate:
    given, backbone = job.arguments, resolve(job.arguments["backbone"])
    if backbone is None:
        return Estimate(0)
    each = Meter(basis).evidence(backbone, given["method"].evidence, given["precision"])
    return Estimate(_prompts(given["prompts"])[0] * each.seconds, weights=weights(backbone, each))


def replies(job: Artifact, basis: Basis) -> Estimate:
    """The estimate for generating replies, or for timing a decoder.

    Every reply is taken to run to its limit of tokens. DoLa, HALC and Woodpecker count as guided
    decoding does. That is too low for the last two, whose helper models count only in the
    downloads and the memory.
    """
    if basis.timed:
        return Estimate()
    given, gpu = job.arguments, basis.gpu
    decoder, source = resolve(given["decoder"]), resolve(given["language_model"]).source
    size, precision, length = parameters(source), given["precision"], given["max_new_tokens"]
    prompts = min(_prompts(given["prompts"])[1], given.get("limit", math.inf))
    batch, loaded = given.get("batch_size", 1), {source: PARAMETER_BYTES * size}

    def passes(count: int, tokens: int) -> float:
        """Seconds for `count` passes. Each reads every weight, however few `tokens` it has."""
        reading = PARAMETER_BYTES * size / (BANDWIDTH * gpu.bandwidth)
        return count * max(gpu.seconds(2 * size * tokens, WIDE, precision, OPERATIONS), reading)

    def reply(rows: int) -> float:
        return (passes(1, batch * rows * PROMPT_TOKENS) + passes(length, batch * rows)) / batch

    if isinstance(decoder, Opera):  # one prompt at a time, with a second pass for its candidates
        each = passes(1, PROMPT_TOKENS) + passes(2 * length, decoder.beams * decoder.candidates)
    elif isinstance(decoder, Degf):
        drawing = decoder.steps * gpu.seconds(DRAWING_FLOPS, CONVOLUTIONAL, precision, OPERATIONS)
        each, loaded[decoder.generator.source] = reply(1) + drawing + reply(2), GENERATOR_BYTES
    else:
        each = reply(1 if isinstance(decoder, Regular) else 2)

    width = 4 if precision == "float32" else 2
    rows = (
        decoder.beams if isinstance(decoder, Opera) else batch * (2 - isinstance(decoder, Regular))
    )
    cached = rows * (PROMPT_TOKENS + length) * CACHED * (size / USUAL_PARAMETERS) ** (2 / 3)
    held = width * (size + cached + isinstance(decoder, Degf) * GENERATOR_BYTES / 4)
    for role, part in decoder.parts.items() if isinstance(decoder, Detecting) else ():
        guess = parameters(part.source, USUAL_PARAMETERS if role == "rewriter" else SMALL_HELPER)
        count, published = HELPERS.get(part.source, (guess, PARAMETER_BYTES))
        loaded[part.source] = count * published
        held += count * (width if role in WRITERS else 4)
    return Estimate(each * prompts / given.get("shards", 1), weights=loaded, gpu_bytes=held)


def parameters(source: str, otherwise: float = USUAL_PARAMETERS) -> float:
    """A model's size, read from its name (`7b`, `256M`)."""
    if found := re.search(r"(?<![\w.])(\d+(?:\.\d+)?)([mb])\b", source.lower()):
        return float(found[1]) * (1e9 if found[2] == "b" else 1e6)
    return otherwise


def _prompts(job: Artifact) -> tuple[int, int]:
    """How many images and prompts, taking POPE's and MME's files for the official ones."""
    if job.step == "mme_prompts":
        return MME_QUESTIONS // 2, MME_QUESTIONS
    limit = job.arguments["limit"]
    if job.step == "pope_prompts":
        images = min(limit or POPE_IMAGES, POPE_IMAGES)
        return images, images * POPE_QUESTIONS * len(job.arguments["files"])
    if not limit:
        raise InputError("The number of captions is not known without hallucination.chair.images.")
    return limit, limit
