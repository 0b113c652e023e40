"""The work that each command cannot avoid, as a script that imports nothing of objlens.

`python bare.py JOB LIST ARGUMENT...` does the job for each file that LIST names. It prints the
seconds that this took after its start-up, on the clock and on the CPU.
"""

import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

BATCH = 8
Work = Callable[[Sequence[str]], object]


def passes(side: str, *sources: str) -> Work:
    """Decode each photograph once, and run each model on it."""
    import numpy as np
    import torch
    from PIL import Image, ImageOps

    models, size = [*map(_backbone, sources)], (int(side), int(side))

    @torch.inference_mode()
    def work(files: Sequence[str]) -> None:
        for start in range(0, len(files), BATCH):
            opened = (Image.open(file).convert("RGB") for file in files[start : start + BATCH])
            squares = np.stack([np.asarray(ImageOps.fit(each, size)) for each in opened])
            pixels = (torch.from_numpy(squares).permute(0, 3, 1, 2) / 255 - 0.45) / 0.225
            for model in models:
                model(pixels)

    return work


def _backbone(source: str) -> Any:
    hub, _, name = source.partition(":")
    if hub == "timm":
        import timm

        return timm.create_model(name, pretrained=True).eval().forward_features
    from transformers import AutoModel

    name, _, revision = name.partition("@")
    return AutoModel.from_pretrained(name, revision=revision or "main").eval()


def overlaps(instances: str, predicted: str) -> Work:
    """Draw each image's true objects, read its predicted labels, and count how they meet."""
    import numpy as np
    from PIL import Image, ImageDraw

    content = json.loads(Path(instances).read_bytes())
    images, outlines = {each["file_name"]: each for each in content["images"]}, dict[int, list]()
    for each in content["annotations"]:
        if isinstance(each["segmentation"], list):
            outlines.setdefault(each["image_id"], []).append(each["segmentation"])

    def work(files: Sequence[str]) -> None:
        for file in map(Path, files):
            image = images[file.name]
            truth = Image.new("L", (image["width"], image["height"]))
            for label, parts in enumerate(outlines.get(image["id"], ()), 1):
                for part in parts:
                    ImageDraw.Draw(truth).polygon(part, label)
            found = Image.open(Path(predicted, f"{file.stem}.png")).resize(truth.size, 0)
            np.bincount((np.asarray(truth).astype(int) * 256 + np.asarray(found)).ravel())

    return work


def stamps() -> Work:
    """See whether any file has changed."""
    return lambda files: [Path(file).stat() for file in files]


def caption(source: str, tokens: str, prompt: str) -> Work:
    """With the library's own `generate`."""
    import transformers
    from PIL import Image

    name, _, revision = source.removeprefix("hf:").partition("@")
    processor = transformers.AutoProcessor.from_pretrained(name, revision=revision)
    model: Any = transformers.AutoModelForImageTextToText.from_pretrained(
        name, revision=revision, dtype="float32"
    )
    asked = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}]
    text = processor.apply_chat_template(asked, add_generation_prompt=True)

    def work(files: Sequence[str]) -> None:
        for file in files:
            image = Image.open(file).convert("RGB")
            inputs = processor(
                text=text, images=[image], do_image_splitting=False, return_tensors="pt"
            )
            model.generate(**inputs, max_new_tokens=int(tokens), do_sample=False)

    return work


if __name__ == "__main__":
    job, listing, *arguments = sys.argv[1:]
    do = globals()[job](*arguments)
    clock, cpu = time.perf_counter(), time.process_time()
    do(json.loads(Path(listing).read_bytes()))
    print(time.perf_counter() - clock, time.process_time() - cpu)
