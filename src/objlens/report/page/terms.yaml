# `match` is a regular expression for whole words.
words:
  - term: 95% interval
    match: '95% interval'
    meaning: >-
      The range that a number would likely fall in, given many more images of this kind. A plot
      draws it as a line through the number's dot.
  - term: The gap
    match: 'The gap'
    meaning: >-
      The difference between the two scores that the sentence compares, in percentage points. It
      counts only if its own line stays clear of zero; the scores' lines may overlap all the same.
  - term: Hatched
    match: 'hatched'
    meaning: The gap between the two models' own baselines. The line must clear this too.
  - term: Baseline
    match: '[Bb]aselines?'
    meaning: >-
      What can be scored without the ability in question, drawn in grey. A score means little unless
      it beats the best of these.
  - term: Colour alone
    match: 'colour alone'
    meaning: The pixels' colours, in place of a model.
  - term: Position alone
    match: 'position alone'
    meaning: Each place's row and column, in place of a model.
  - term: Fixed tiles
    match: 'fixed tiles'
    meaning: The same six tiles, or the same centred box, for every image.
  - term: First mask
    match: 'first mask'
    meaning: The masks of a video's first frame, left where they are in every later frame.
  - term: Untrained, or random weights
    match: 'untrained|random weights'
    meaning: The same network before it has learnt anything.
  - term: Token
    match: '(?<!new )tokens'
    meaning: >-
      A list of numbers in which a model describes one part of an image.
  - term: Slot
    match: '[Ss]lots?'
    meaning: >-
      A token that is meant to stand for one whole object.
  - term: Object-centric
    match: '[Oo]bject-[Cc]entric'
    meaning: >-
      Built to describe an image object by object.
  - term: Seed
    match: '[Ss]eeds?'
    meaning: >-
      One run of training, with its own random start. A single run cannot tell skill from luck, so
      a score that needs training gets a verdict only once it is repeated.
  - term: Head
    match: '(a|the|VQA|T-\d+) head'
    meaning: >-
      A small network that is trained to answer questions from a model's tokens.
  - term: ViT
    match: 'ViTs?'
    meaning: >-
      A vision transformer: a model that cuts an image into patches and gives a token for each.
  - term: Attention
    match: 'attention'
    meaning: >-
      How much each patch of an image draws on each other patch, inside a ViT. It has several of
      these maps, called heads, in each layer.
  - term: Backbone
    match: '[Bb]ackbones?'
    meaning: >-
      The pretrained image model that a method reads.
  - term: Decoder
    match: 'decoders?'
    meaning: >-
      The rule by which a language model picks each next word.
  - term: IoU
    match: 'IoU'
    meaning: >-
      The area that two boxes or masks share, over the area that they cover together.
  - term: Stand-in
    match: 'stand-in'
    meaning: >-
      Generated scenes that take the place of a real data set. Their scores say nothing of that set.
  - term: R²
    match: 'R²'
    meaning: >-
      The share of a quantity's variation that is predicted rightly. 100 is perfect, and 0 is no
      better than its mean.
  - term: x, y, scale and rgb
    match: '(x|y|scale|rgb) R²'
    meaning: An object's place across and down the image, its size and its colour.
  - term: F1
    match: '[Ff]1'
    meaning: >-
      A mean of how many of the answers given are right, and how many of the right answers are
      given.
  - term: SC, mSC
    match: 'm?SC'
    meaning: >-
      Segmentation covering: each object's best overlap with a predicted mask. SC weighs objects by
      their size, and mSC weighs them equally.
  - term: MSE
    match: 'MSE'
    meaning: >-
      The mean squared error between an image and the model's redrawing of it. Lower is better.
  - term: GFLOPs
    match: 'GFLOPs'
    meaning: >-
      Billions of arithmetic operations, a measure of cost.
  - term: Rank correlation
    match: '[Rr]ank correlation|Spearman'
    meaning: >-
      How alike two orderings of the models are, from -1 for opposite to 1 for the same.
  - term: Davies-Bouldin score
    match: 'Davies-Bouldin'
    meaning: >-
      How poorly clusters are separated. Lower is better.
  - term: Temperature
    match: 'temperature'
    meaning: >-
      A setting that flattens a map or a choice: the higher, the flatter.
  - term: MME
    match: 'MME'
    meaning: >-
      A benchmark of yes-or-no questions on objects' presence, number, place and colour.
  - term: Bootstrap
    match: 'bootstrap'
    meaning: >-
      Finding an interval by scoring many random redraws of the same images.
# A finding explains its own score. These serve where a table or figure is the first to use one.
scores:
  - term: CorLoc
    match: 'CorLoc'
    meaning: >-
      The share of images in which one predicted box lands on an object.
  - term: VQA
    match: 'VQA'
    meaning: >-
      Visual question answering: answering questions about an image.
  - term: T-2, T-5 and so on
    match: 'T-\d+'
    meaning: >-
      A head with that many transformer layers.
  - term: Probe
    match: '[Pp]robes?'
    meaning: >-
      A small network that is trained to predict each object's properties from a model's tokens.
  - term: Floor
    match: 'floors?'
    meaning: >-
      A probe's score on features that were shuffled between images, and so say nothing of the
      image.
  - term: ARI
    match: 'ARI'
    meaning: >-
      How well masks group the objects' pixels as the true masks do. 100 is perfect, and 0 is
      chance.
  - term: CHAIR
    match: 'CHAIR(_S|_I)?'
    meaning: >-
      How often a caption names an object that its image lacks. Lower is better.
  - term: POPE
    match: 'POPE'
    meaning: >-
      A benchmark of yes-or-no questions on whether an object is in the image.
