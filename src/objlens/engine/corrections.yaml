# Each time that a release has corrected a stored result. A step or kind is at version 1, plus one
# for each sentence under its name, and a new version runs its results again. Users read the
# sentence before that happens, so say what was wrong. Never remove one, and repeat each in
# CHANGELOG.md.
#
# A step is `steps.NAME`. A kind is `upstream.KIND`, `datasets.KIND`, `discovery.KIND` or
# `grounding.KIND`, and reaches only the results of that kind. `upstream` stands for the package
# `representations`, and `grounding` for `decoding`. A quick score is `scores.NAME`.
steps.corloc:
  - CorLoc's interval was a bootstrap's, which has no width when all images agree. It is Wilson's.
steps.pope:
  - POPE took **No**, NO, No! and an empty reply for yes. The stored replies are scored again.
steps.chair:
  - CHAIR counted objects in a model's reasoning, and missed some beside Markdown or a no-break
    space. The stored captions are scored again.
steps.mme:
  - MME read only four letters of a reply. The stored replies are scored again.
discovery.objlens:
  - The methods `objlens` and `objlens-2` were replaced by two settings of one that finds more.
scores.corloc:
  - The quick score `corloc` boxed a k-means cluster. It is now TokenCut's box.
# These three reach only the backbones that tasks/shared/misread_models.py picks out.
backbones.layout:
  - Patches were taken to come last and row by row, which was not checked.
backbones.normalisation:
  - A factory that wraps its model, or normalises its own input, may have had the wrong pixels.
backbones.statement:
  - The checkpoint's own normalisation, number of heads or adapter was ignored.
datasets.check:
  - These labels were misread. They have repeats, brush masks, empty outlines, smoothing, another
    background, size or orientation, or an image whose FG-ARI was 100 with no object in view.
# Only jobs in mixed precision name this module.
upstream.slot_attention:
  - In bfloat16, Slot Attention's GRU ran in half precision.
