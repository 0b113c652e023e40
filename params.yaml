# Every setting of objlens. It is checked before any job runs; docs/settings.md lists all keys.
# Change one, and only what depends on it runs again.
# To read a page such as docs/settings.md, run `objlens docs settings`.

# What `snakemake` and `dvc repro` make when no target is named.
targets:
  - results/demo/report.html
  - results/demo/measurements.csv

# A folder on a larger disk, such as /scratch/$USER, to keep results/ in. Null keeps it here.
store: null

device: auto # a GPU if there is one; or cpu

# `path` is your own copy, which is only read. Null downloads the official one into data/.
datasets:
  sprites: {kind: sprites, train: 3000, val: 200, test: 500} # generated here
  voc07: {kind: voc, year: 2007, path: null}
  voc12: {kind: voc, year: 2012, path: null}
  coco20k: {kind: coco, split: train2014, only: coco20k, path: null}
  coco_val: {kind: coco, split: val2014, path: null}
  coco500: {kind: coco, split: val2017, sample: 500, path: null} # downloads only those images
  coco_val2017: {kind: coco, split: val2017, path: null}
  voc12_segmentation: {kind: voc_segmentation, path: null}
  # The published protocols of `knn` and `linear`, and Hummingbird's with 1/8, 1/64 and 1/128 of
  # the training images.
  voc12_aug: {kind: voc_segmentation, train: trainaug, path: null} # with SBD's masks
  voc12_aug_8: {kind: voc_segmentation, train: trainaug_8_42, path: null}
  voc12_aug_64: {kind: voc_segmentation, train: trainaug_64_42, path: null}
  voc12_aug_128: {kind: voc_segmentation, train: trainaug_128_42, path: null}
  ade20k: {kind: ade20k, path: null}
  davis2017: {kind: davis, path: null} # videos, for `tracking`
  vqa_v2: {kind: vqa_v2, path: null}
  clevr6: {kind: clevr_with_masks, path: null}
  clevrtex: {kind: clevrtex, path: null}
  multi_dsprites: {kind: multi_dsprites, path: null} # 320,000 training images
  multi_dsprites_40k: {kind: subset, of: multi_dsprites, train: 40000}
  multi_dsprites_80k: {kind: subset, of: multi_dsprites, train: 80000}
  multi_dsprites_160k: {kind: subset, of: multi_dsprites, train: 160000}

# Frozen image models. `source` is hf:REPO, timm:NAME or a folder; `revision` pins a hub commit.
backbones:
  dinov2-small:
    source: hf:facebook/dinov2-small
    revision: ed25f3a31f01632728cabb09d1542f84ab7b0056
  dinov2-base:
    source: hf:facebook/dinov2-base
    revision: f9e44c814b77203eaa57a6bdbbd535f21ede1415
  dinov2-large:
    source: hf:facebook/dinov2-large
    revision: 47b73eefe95e8d44ec3623f8890bd894b6ea2d6c
  dinov2-reg-small:
    source: hf:facebook/dinov2-with-registers-small
    revision: 0d9846e56b43a21fa46d7f3f5070f0506a5795a9
  dinov2-reg-base:
    source: hf:facebook/dinov2-with-registers-base
    revision: a1d738ccfa7ae170945f210395d99dde8adb1805
  mae-base:
    source: hf:facebook/vit-mae-base
    revision: 25b184bea5538bf5c4c852c79d221195fdd2778d
  mae-large: {source: "hf:facebook/vit-mae-large"}
  clip-base: {source: "hf:openai/clip-vit-base-patch32"}
  resnet50: {source: "timm:resnetv2_50x1_bit.goog_in21k"}
  dino-small: {source: "timm:vit_small_patch16_224.dino"}
  dinov3-base: {source: "timm:vit_base_patch16_dinov3.lvd1689m"}
  dinov3-large: {source: "timm:vit_large_patch16_dinov3.lvd1689m"}

# Frozen encoders of the questions.
text_models:
  t5-small:
    source: hf:google-t5/t5-small
    revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4
  t5-base:
    source: hf:google-t5/t5-base
    revision: a9723ea7f1b39c1eae772870f3b547bf6ef7e6c1
  xlm-roberta-base: # for questions in scripts that T5 lacks
    source: hf:FacebookAI/xlm-roberta-base
    revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089

# The image representations that VQA compares, under the paper's names. What is not given is the
# paper's value on each data set; see docs/representations.md.
models:
  DINOv2: {kind: vit, backbone: dinov2-large}
  MAE: {kind: vit, backbone: mae-large, class_token: true}
  CLIP: {kind: vit, backbone: clip-base, class_token: true}
  VQ-AE: {kind: ldm, latent: vq, path: null} # null downloads the official checkpoint
  KL-AE: {kind: ldm, latent: kl, path: null}
  ResNet50: {kind: resnet, backbone: resnet50}
  # Trained with the VQA head.
  CNN: {kind: cnn}
  MultiCNN: {kind: multi_cnn}
  # Trained on each data set's images.
  SA: {kind: sa}
  ResNet SA: {kind: resnet_sa}
  MONet: {kind: monet}
  SPACE: {kind: space}
  STEVE: {kind: steve}
  DINOSAURv2: {kind: dinosaur, backbone: dinov2-large}
  VAE: {kind: vae}
  # In neither paper.
  Object-DINO slots: {kind: object_dino_slots, backbone: dinov2-large}
  Segment slots: {kind: segment_slots, backbone: dinov2-reg-base}
  Ground truth: {kind: ground_truth}

# Ways to find objects; see docs/discovery.md. `backbone` is the method's default. `tested` lists
# the backbones that its settings are known to suit, with any that differ there; others are flagged.
methods:
  # Our own method, at its accurate and its cheap setting.
  objlens-2: {kind: objlens-2, backbone: dinov2-reg-small, tested: {dinov2-reg-small: {}}}
  objlens: {kind: objlens, backbone: dinov2-reg-small, tested: {dinov2-reg-small: {}}}
  object-dino: # as its paper describes it
    kind: object-dino
    backbone: dinov2-small
    temperature: 60
    clusters: 5
    tested: {dinov2-small: {}, dino-small: {}}
  object-dino-last-layer:
    kind: object-dino
    backbone: dinov2-small
    layers: last
    tested: {dinov2-small: {}, dino-small: {}}
  object-dino-released: # the settings in the authors' code
    kind: object-dino
    backbone: dinov3-base
    temperature: 8
    clusters: 12
    seed: 42
    descriptor: column-means
    graph: cosine-rows
    threshold: -0.35 # on DINO and DINOv2 this links every patch, so there it is tuned
    tested: {dino-small: {threshold: 0.77}, dinov2-small: {threshold: 0.9}}
  # These four have their papers' settings. MaskCut's paper has a larger DINO, ViT-B/8.
  lost: {kind: lost, backbone: dino-small, size: 640, fit: pad, tested: {dino-small: {}}}
  tokencut: {kind: tokencut, backbone: dino-small, size: 640, fit: pad, tested: {dino-small: {}}}
  maskcut: {kind: maskcut, backbone: dino-small, size: 480, fit: square, tested: {dino-small: {}}}
  dino-seg: {kind: dino-seg, backbone: dino-small, size: 640, fit: pad, tested: {dino-small: {}}}
  whole-image: {kind: fixed-box, share: 1.0}
  centred-box: {kind: fixed-box, share: 0.8}

# Models that answer in text about an image, which is never split into tiles.
language_models:
  SmolVLM:
    source: hf:HuggingFaceTB/SmolVLM-256M-Instruct
    revision: d039ab0d4b9311b617e8ffec1d06c8464364aeb3
  LLaVA-1.5: {source: "hf:llava-hf/llava-1.5-7b-hf"}
  InstructBLIP: {source: "hf:Salesforce/instructblip-vicuna-7b"}
  Qwen2-VL: {source: "hf:Qwen/Qwen2-VL-7B-Instruct"}

# Ways to choose their words; see docs/decoders.md. They are greedy unless given a `temperature`.
decoders:
  regular: {kind: regular}
  guided: {kind: guided, method: object-dino, alpha: 0.4} # alpha 1 is regular decoding
  guided-objlens: {kind: guided, method: objlens, alpha: 0.4}
  # Controls: does the object map matter, or would any second image do?
  guided-true: {kind: guided, control: true-masks}
  guided-shuffled: {kind: guided, method: object-dino, control: shuffled}
  guided-box: {kind: guided, method: centred-box}
  vcd: {kind: vcd}
  dola: {kind: dola}
  dola-norm: {kind: dola, norm: true}
  opera: {kind: opera}
  degf: {kind: degf} # needs the extra objlens[degf]
  # Variants that a CPU can run. The study `paper` has their papers' forms.
  halc:
    kind: halc
    <<: &detr
      detector: {source: "hf:facebook/detr-resnet-50", revision: 1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b}
      detector_size: 480
      threshold: 0.5
      smallest_box: 0.001
    scales: [1, 2.56]
    scorer: null
  woodpecker:
    kind: woodpecker
    <<: *detr
    rewriter: {source: "hf:google/flan-t5-base", revision: 7bcac572ce56db69c1ea7c8af255c5d7c9672fc2}
    correction: cut
  halc-released: # the settings in the authors' code
    kind: halc
    threshold: 0.45
    triggers: nouns
    skip: 0.3
    exempt:
      [image, side, background, feature, center, left, right, scene, view, birthday, detail, red,
       white, cat, horse, group, manner, her, teddy, stack, cell, mirror, toilet, boat, bench]
    always: [sink, microwave, toaster, puppy, bottle, table, oven, orange, toothbrush]
    box: smallest
    most_boxes: 3
    scales: [0.4, 1, 1.6, 2.56]
    divergence: reversed
    pairs: 2
    alpha: 0.0526 # ranks tokens as its l − 0.05·l′ does
    beams: 3
    draft: {divergence: reversed, repetition_penalty: 1}
    delete: true

# A study is a grid over the entries above, and its results go to results/NAME/. It may extend
# another study, and alter any entry for itself. Mappings merge, lists replace, null removes.
studies:
  # The papers' protocols. These results go straight to results/, and need GPUs.
  paper:
    precision: bfloat16
    methods:
      tokencut: # the Object-DINO paper's baseline
        size: 224
        fit: square
        tested:
          dinov2-base: {centre: true} # uncentred, its keys link every pair of patches
          dino-small: {size: 640, fit: pad} # as in TokenCut's own paper
    discovery:
      datasets: [voc07, voc12, coco20k]
      methods:
        - object-dino
        - object-dino-last-layer
        - object-dino-released
        - tokencut
        - lost
        - maskcut
        - dino-seg
        - objlens
        - objlens-2
      backbones: [dinov3-base, dinov2-base]
      pairs: # in place of `backbones`; an empty list means the method's own
        object-dino-released: [dinov3-base]
        tokencut: [dinov3-base, dinov2-base, dino-small]
        lost: [dino-small]
        maskcut: [dino-small]
        dino-seg: [dino-small]
        objlens: []
        objlens-2: []
      heads: {backbone: dinov3-base, dataset: coco20k, images: 4000} # and Figure 12
      weight_sweep: {backbone: dinov3-base, dataset: voc07} # Table 5
      cluster_sweep: {backbone: dinov3-base, dataset: coco20k, images: 500} # Figure 8
      temperature_sweep: {backbone: dinov3-base, dataset: coco20k, images: 500} # Figures 10, 11
      large_heads: {backbone: dinov3-large, dataset: coco20k, images: 4000} # Figure 13
      mae_heads: {backbone: mae-base, dataset: coco20k, images: 4000} # Figures 14, 15
    decoders:
      guided: {backbone: dinov3-base}
      halc:
        detector: &grounding-dino {source: "hf:IDEA-Research/grounding-dino-tiny", revision: main}
        detector_size: null
        threshold: 0.4
        smallest_box: 0.01
        triggers: content
        scales: [0.625, 1, 1.6, 2.56]
        scorer: {source: "hf:Salesforce/blip-itm-large-coco"}
      woodpecker:
        detector: *grounding-dino
        detector_size: null
        threshold: 0.35
        rewriter: {source: "hf:Qwen/Qwen2.5-7B-Instruct", revision: main} # in place of GPT-3.5
        correction: rewrite
    hallucination:
      language_models: [LLaVA-1.5, InstructBLIP, Qwen2-VL]
      decoders: [regular, vcd, opera, degf, guided]
      chair: {dataset: coco_val, images: 500, max_new_tokens: 128}
      pope: {dataset: coco_val}
      mme: {path: null} # left out until this names your own copy
      efficiency: {language_model: LLaVA-1.5, decoders: [woodpecker, halc]} # Table 6
      alpha_sweep: {language_model: LLaVA-1.5, decoder: guided} # Figure 9
    questions: {templates: clevr, per_image: 50}
    vqa:
      datasets:
        - clevr6
        - clevrtex
        - multi_dsprites_40k
        - multi_dsprites_80k
        - multi_dsprites_160k
        - multi_dsprites
        - vqa_v2
      models:
        [DINOv2, MAE, CLIP, VQ-AE, KL-AE, ResNet50, CNN, MultiCNN,
         SA, ResNet SA, MONet, SPACE, STEVE, DINOSAURv2, VAE]
      exclude:
        - {datasets: [clevrtex], models: [MONet]}
        - {datasets: [vqa_v2], models: [CNN, MultiCNN, SA, MONet, SPACE, VAE]}
        # On scenes, the blind head is the floor of Tables 7 to 12: one seed at T-15.
        - models: [question-only]
          datasets: &scenes
            [clevr6, clevrtex, multi_dsprites_40k, multi_dsprites_80k, multi_dsprites_160k,
             multi_dsprites]
          depths: [2, 5, 20]
        - {models: [question-only], datasets: *scenes, seeds: [1, 2]}
      exclude_seeds: [] # such as {dataset: clevr6, model: STEVE, seed: 1, reason: it collapsed}
      baselines: [majority, question-only]
      text_model: t5-base
      depths: [2, 5, 15, 20] # the n of each T-n head
      seeds: [0] # of frozen models' heads
      trained_seeds: [0, 1, 2] # of each trained model, and of its head
      baseline_seeds: [0, 1, 2] # of question-only
      steps: 600000
      batch_size: 128
      learning_rate: 1.0e-4
      overrides:
        - {where: {dataset: vqa_v2}, steps: 300000, batch_size: 32}
        - {where: {dataset: vqa_v2, depth: 15}, learning_rate: 5.0e-5}
        - {where: {dataset: vqa_v2, depth: 20}, learning_rate: 1.0e-5}
      long_run: {dataset: multi_dsprites, model: VAE, depth: 20, times: 5} # Figure 8: 3M steps
    # Both follow `vqa` in their data sets, models and seeds.
    segmentation: {}
    probes: {train_images: 10000, test_images: 2000, steps: 6000}

  # A first step, of about one GPU-day: `snakemake results/pilot/report.html`. Its runs are among
  # the paper's, so that study does not repeat them.
  pilot:
    extends: paper
    discovery: null
    hallucination: null
    segmentation: null
    vqa:
      datasets: [clevr6]
      models: [DINOv2, MAE, CLIP, VQ-AE, KL-AE, ResNet50]
      depths: [2, 15]
      long_run: null

  # Two real models on generated scenes, in a few minutes on a laptop: `make demo`.
  demo:
    precision: float32
    datasets:
      sprites: &demo {kind: sprites, train: 700, val: 20, test: 150, max_objects: 3, scale: 1.3}
      # On flat shapes, colour alone finds objects better than any model.
      camouflage: {<<: *demo, train: 1, test: 40, image_size: 224, camouflage: true}
      # Object-DINO draws one box around neighbouring objects, so it is shown where there is one.
      one_sprite: {kind: sprites, train: 1, val: 1, test: 24, max_objects: 1, scale: 2}
    backbones:
      resnet18: {source: "timm:resnet18.a1_in1k"}
    models:
      DINOv2: {backbone: dinov2-small, image_size: 84}
      ResNet18: {kind: resnet, backbone: resnet18, image_size: 96}
    scorecard:
      datasets: [camouflage]
      models: [DINOv2, ResNet18]
      scores: [binding, masks]
      segments: 7
      image_size: 224
      images: 40
      random_weights: false
    methods:
      objlens-2: {closer: 2, objects: 5} # half the time
    discovery:
      datasets: [one_sprite]
      methods: [objlens-2, object-dino]
      heads: {backbone: dinov2-small, dataset: one_sprite}
    questions: {per_image: 20, families: [zero_hop], max_attributes: 1}
    vqa:
      datasets: [sprites]
      models: [DINOv2]
      baselines: [family-majority, question-only]
      text_model: t5-small
      depths: [2]
      seeds: [0, 1, 2]
      steps: 500
      batch_size: 48
      learning_rate: 2.0e-3
      attention_heads: 4
      dropout: 0.0
      standardise: true
      optimiser: muon
      initialisation: matching
      cooldown: 0.4
      overrides:
        - {where: {model: question-only}, steps: 150}

  # What a head scores when it is given each object's true properties. If this were low, no score
  # of an image model could be trusted. It takes minutes: results/ceiling/accuracy.csv.
  ceiling:
    precision: float32
    datasets:
      sprites: {train: 12000, val: 500, test: 2000}
    questions: # simple ones, of all eleven categories
      per_image: 12
      families: [zero_hop, compare_attribute, compare_integer]
      max_hops: 0
      max_attributes: 1
    vqa:
      datasets: [sprites]
      models: [Ground truth]
      baselines: [majority, family-majority, question-only]
      text_model: t5-small
      depths: [3]
      steps: 3500
      batch_size: 64
      learning_rate: 1.5e-3
      attention_heads: 4
      dropout: 0.0
      # Not in the paper. With these, a head learns in thousands of steps: see docs/vqa.md.
      standardise: true
      optimiser: muon
      initialisation: matching
      operand_loss: 1.0
      cooldown: 0.4

  # When each category leaves chance, for the paper's plain head on true properties and CLEVR's
  # templates. It takes hours of one core: results/plateau/head_curves.csv.
  plateau:
    precision: float32
    datasets:
      sprites: {train: 3000, val: 200, test: 100}
    questions: {templates: clevr}
    vqa:
      datasets: [sprites]
      models: [Ground truth]
      baselines: [question-only]
      text_model: t5-small
      depths: [2]
      seeds: [0, 1]
      baseline_seeds: [0]
      steps: 100000
      batch_size: 64
      learning_rate: 5.0e-4
      attention_heads: 4
      dropout: 0.0
      standardise: true

  # The VQA paper's main experiment with real weights, shrunk for a laptop, and a verdict on each
  # of its findings: `snakemake results/small/report.html`. See docs/small-study.md.
  small:
    extends: ceiling
    datasets:
      sprites: {train: 4000, val: 200, test: 500, max_objects: 4, scale: 1.2}
    backbones:
      resnet50: {source: "timm:resnet50.a1_in1k"}
    models:
      DINOv2: {backbone: dinov2-small, image_size: 112}
      MAE: {backbone: mae-base, image_size: 96}
      ResNet50: {image_size: 128}
      Segment slots: {backbone: dinov2-reg-small, image_size: 112}
      SA: &slot-attention
        batch_size: 16
        warmup_steps: 100
        initialisation: local
        image_size: 16
        width: 0.5
        decoder_grid: 8
        learning_rate: 1.5e-3
        steps: 4000
        half_life: 2000
      DINOSAURv2: &dinosaur
        batch_size: 16
        warmup_steps: 100
        initialisation: local
        backbone: dinov2-small
        image_size: 112
        slots: 7
        slot_size: 64
        mlp_size: 128
        decoder_size: 64
        learning_rate: 2.0e-3
        steps: 3000
        half_life: 1500
    questions: {per_image: 20}
    vqa:
      models: [DINOv2, MAE, ResNet50, SA, DINOSAURv2, Segment slots, Ground truth]
      seeds: [0, 1, 2]
      steps: 1500
    segmentation: {images: 200, tiles: true}
    probes: {train_images: 4000, test_images: 500, steps: 500, learning_rate: 3.0e-3}
    scorecard:
      datasets: [sprites]
      models: [DINOv2, MAE, ResNet50, SA, DINOSAURv2, Segment slots]
      seeds: [0, 1, 2]
      scores: [binding]
      images: 100
      random_weights: false

  # Small models on real photographs. Set the path of voc12 or vqa_v2 above, then ask for
  # results/quick/object_dino/corloc.csv or results/quick/table13.csv.
  quick:
    precision: float32
    discovery:
      datasets: [voc12]
      images: 500 # null scores them all
      methods: [objlens-2, objlens, object-dino]
      heads: {backbone: dinov2-small, dataset: voc12}
    models:
      DINOv2: {backbone: dinov2-small, image_size: 112} # 64 tokens
    questions: # simple ones, of all five categories
      per_image: 20
      families: [zero_hop, compare_attribute, compare_integer]
      max_hops: 0
      max_attributes: 1
    vqa:
      datasets: [vqa_v2]
      models: [DINOv2]
      text_model: t5-small
      depths: [2]
      seeds: [0]
      steps: 1000
      batch_size: 32
      learning_rate: 5.0e-4
      attention_heads: 4
      standardise: true

  # A small model's captions, on a CPU. Set the path of coco_val above, then ask for
  # results/captions/object_dino/chair.csv; see docs/hallucination.md.
  captions:
    precision: float32
    hallucination:
      language_models: [SmolVLM]
      decoders: [regular, guided, guided-objlens, vcd]
      batch_size: 20
      shards: 1
      chair: {dataset: coco_val, images: 100, max_new_tokens: 64}
      efficiency: {language_model: SmolVLM, images: 2}

  # The same with HALC and Woodpecker, which correct its words.
  corrections:
    extends: captions
    hallucination:
      decoders: [regular, halc, woodpecker]
      batch_size: 5
      shards: 2
      chair: {images: 50}
      efficiency: {images: 3}

  # The same model's answers to POPE's questions, built from coco_val's annotations. Ask for
  # results/answers/object_dino/pope.csv.
  answers:
    precision: float32
    hallucination:
      language_models: [SmolVLM]
      decoders: [regular, guided, guided-true, guided-shuffled, guided-box, vcd, dola, dola-norm]
      batch_size: 20
      shards: 2
      pope:
        dataset: coco_val
        build: {seed: 0}
        images: 100
        instruction: Answer yes or no.
        max_new_tokens: 1
        auc: true
        alphas: [0, 0.2, 0.6, 0.8]

  # Every representation, and every table and figure of the VQA paper, at toy size. It shows that
  # they run; its numbers mean nothing. Generated scenes stand in for the real data sets.
  smoke:
    precision: float32
    datasets:
      multi_dsprites: &few {kind: sprites, train: 48, val: 8, test: 16}
      multi_dsprites_40k: {train: 6}
      multi_dsprites_80k: {train: 12}
      multi_dsprites_160k: {train: 24}
      clevr6: {<<: *few, seed: 1}
      clevrtex: {<<: *few, seed: 2}
      vqa_v2: {<<: *few, seed: 3, questions: vqa_v2}
    backbones:
      clip-base: {source: "timm:vit_base_patch32_clip_quickgelu_224.openai", weights: random}
      resnet50: {source: "timm:resnet50.a1_in1k"}
    models:
      DINOv2: {backbone: dinov2-small, image_size: 56}
      MAE: {backbone: mae-base, image_size: 48}
      CLIP: {image_size: 96}
      VQ-AE: {weights: random, image_size: 48}
      KL-AE: {weights: random, image_size: 48}
      ResNet50: {image_size: 96}
      SA: &toy {image_size: 32, width: 0.25, steps: 20, batch_size: 4, warmup_steps: 0}
      ResNet SA: {<<: *toy, grid: 8}
      MONet: *toy
      SPACE: {<<: *toy, grid: 4, glimpse_size: 8}
      STEVE: {<<: *toy, slot_size: 32, decoder_blocks: 1, vocabulary: 64}
      DINOSAURv2:
        {backbone: dinov2-small, image_size: 56, steps: 20, batch_size: 4, warmup_steps: 0}
      VAE: *toy
      Object-DINO slots: {backbone: dinov2-small, image_size: 56}
      Segment slots: {backbone: dinov2-small, image_size: 56}
    questions: {per_image: 10, max_hops: 0, max_attributes: 1}
    vqa:
      datasets:
        [clevr6, clevrtex, multi_dsprites_40k, multi_dsprites_80k, multi_dsprites_160k,
         multi_dsprites, vqa_v2]
      models:
        [DINOv2, MAE, CLIP, VQ-AE, KL-AE, ResNet50, CNN, MultiCNN,
         SA, ResNet SA, MONet, SPACE, STEVE, DINOSAURv2, VAE,
         Object-DINO slots, Segment slots, Ground truth]
      text_model: t5-small
      depths: [1, 2]
      trained_seeds: [0, 1]
      only: # every model on one set, and elsewhere the few runs that the figures need
        - {datasets: [multi_dsprites], depths: [2], seeds: [0]}
        - {datasets: [multi_dsprites], models: [SA], depths: [2], seeds: [1]}
        - {datasets: [multi_dsprites], models: [DINOv2, SA], depths: [1], seeds: [0]}
        - {datasets: [clevr6, clevrtex], models: [DINOv2, SA, Ground truth, majority],
           depths: [2], seeds: [0]}
        - {datasets: [multi_dsprites_40k], models: [DINOv2, SA], depths: [2], seeds: [0]}
        - {datasets: [multi_dsprites_80k, multi_dsprites_160k], models: [DINOv2],
           depths: [2], seeds: [0]}
        - {datasets: [vqa_v2], models: [DINOv2, ResNet50, Ground truth, question-only],
           depths: [2], seeds: [0]}
      long_run: {dataset: multi_dsprites, model: VAE, depth: 2, times: 2}
      steps: 40
      batch_size: 16
      learning_rate: 1.0e-3
      dropout: 0.0
      standardise: true
    segmentation: {}
    probes: {steps: 100, batch_size: 16, learning_rate: 5.0e-3}

  # Whether the seven trained models learn, at sizes that a CPU can train: docs/trained-models.md.
  learning:
    precision: float32
    datasets:
      plain_sprites: &easy
        {kind: sprites, train: 3000, val: 100, test: 500, max_objects: 3, scale: 1.3, ground: plain}
      two_sprites: &two {<<: *easy, max_objects: 2, scale: 1.4}
      two_on_greys: {<<: *two, ground: varied}
    models:
      SA: {<<: *slot-attention, steps: 8000, half_life: 3000}
      ResNet SA:
        <<: &local {batch_size: 8, warmup_steps: 100, initialisation: local}
        image_size: 16
        width: 0.25
        grid: 8
        slots: 5
        learning_rate: 2.0e-3
        encoder_learning_rate: 3.0e-5
        steps: 9000
        half_life: 4000
      MONet:
        <<: *local
        image_size: 32
        width: 0.25
        mixture: pixels
        optimiser: muon
        batch_size: 6
        learning_rate: 1.5e-3
        steps: 3000
        half_life: 4000
      SPACE:
        image_size: 32
        width: 0.25
        slots: 1
        grid: 2
        glimpse_size: 8
        mixture: pixels
        colours: full
        box_logit: -0.3
        anneal_steps: 1
        optimiser: muon
        batch_size: 12
        learning_rate: 1.5e-3
        background_learning_rate: 3.0e-4
        steps: 5000
        half_life: 3000
      STEVE:
        <<: *local
        image_size: 32
        width: 0.25
        slots: 4
        slot_size: 32
        decoder_blocks: 1
        vocabulary: 32
        dropout: 0.0
        learning_rate: 1.0e-4
        decoder_learning_rate: 3.0e-3
        dvae_learning_rate: 2.0e-3
        temperature_steps: 1000
        warmup_steps: 500
        steps: 3000
        half_life: 3000
      DINOSAURv2: *dinosaur
      VAE:
        image_size: 16
        width: 0.125
        slots: 2
        optimiser: muon
        batch_size: 16
        learning_rate: 3.0e-3
        warmup_steps: 50
        steps: 3000
        half_life: 2000
    segmentation:
      datasets: [plain_sprites]
      models: [SA, ResNet SA, MONet, SPACE, STEVE, DINOSAURv2, VAE]
      pairs:
        MONet: [two_sprites] # with three sprites, it often joins two of like colour
        STEVE: [two_sprites]
        VAE: [two_sprites]
        SA: [two_on_greys] # these two give the ground a slot only if its grey varies
        ResNet SA: [two_on_greys]
      untrained: true
      tiles: true
