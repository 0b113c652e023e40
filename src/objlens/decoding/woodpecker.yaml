# What Woodpecker's rewriter is asked at each stage.

pronouns: |-
  Copy the text below, but write out the noun that each pronoun stands for. Change nothing else,
  and reply with the new text alone.

  Text: A heron stands in a pond. It has a fish in its beak.
  New text: A heron stands in a pond. The heron has a fish in the heron's beak.

  Text: {text}
  New text:

concepts: |-
  List the physical objects that a sentence names, even those that it denies. Give each once, by
  its general name and in the singular, with commas between them. If there is none, write "none".

  Sentence: Two tall ladders lean against a shed, and there is no paint bucket.
  Objects: ladder, shed, bucket

  Sentence: The mood is calm and the light is soft.
  Objects: none

  Sentence: {sentence}
  Objects:

questions: |-
  Write at most {most} short questions that would check, in a photograph, what a sentence says of
  the listed objects: their colour, their action, or where they are. Do not ask whether an object
  is there or how many there are, nor about anything that the sentence only guesses. Put each on
  its own line, followed by | and the objects that it is about. If there is none, write "none".

  Sentence: A green tractor is parked beside a barn, perhaps after a day's work.
  Objects: tractor, barn
  Questions:
  What colour is the tractor? | tractor
  Is the tractor beside the barn? | tractor, barn

  Sentence: {sentence}
  Objects: {objects}
  Questions:

correction: |-
  A reply about a photograph may be wrong. Findings were made by looking at the photograph, and
  they are to be trusted. Correct the reply: take out the objects that are not there, and mend the
  counts and details that the findings contradict. Keep all other wording. {boxes}Give the
  corrected reply alone.

  Findings:
  lamp: 1, at [0.1, 0.2, 0.3, 0.6]
  piano: none
  lamp 1: The lamp is yellow.
  Request: Describe the room.
  Reply: Two blue lamps light the room. A piano stands by the wall.
  Corrected reply: A yellow lamp{example} lights the room.

  Findings:
  {findings}
  Request: {request}
  Reply: {text}
  Corrected reply:

boxes: "Where an object is first named, add its boxes in round brackets. "
example: " ([0.1, 0.2, 0.3, 0.6])"

# For a rewriter that can only judge a sentence.
acceptable: |-
  Sentence: {sentence}
  Is its grammar acceptable or unacceptable?
