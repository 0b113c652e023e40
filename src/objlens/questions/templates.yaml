# A template's key is FAMILY.NAME, and is stored with its questions: never rename one.
#
# ask: what is done with the operands.
# of:  each operand's links, outermost first. [] is a bare description, [relate, relate] is
#      "the A left of the B that is behind the C", [same] shares an attribute with a referent,
#      and [both] stands in a relation to each of two referents.
# say: phrasings. {a} and {b} are the operands; objlens.questions.wording.Phrase lists their forms.
#      A mapping adds phrasings that suit one asked attribute.
#
# Where only one of two counted operands has a link, it comes first, so that the link cannot be
# read as applying to both.

zero_hop.count:
  ask: count
  of: [[]]
  say:
    - How many {a.nouns} can you see?
    - How many {a.nouns} are in the scene?
    - How many {a.nouns} does the picture show?
    - The image contains how many {a.nouns}?
zero_hop.exist:
  ask: exist
  of: [[]]
  say:
    - Can you see {a.some}?
    - Does the scene contain {a.some}?
    - Is there {a.some} in the picture?
    - Does the image show any {a.nouns}?
zero_hop.query:
  ask: query
  of: [[]]
  say:
    - Which {asked} does {a.the} have?
    - What {asked} is {a.the}?
    - Look at {a.the}. What is its {asked}?
    - Can you name the {asked} of {a.the}?
    - material: Find {a.the}. What is it made of?

one_hop.count:
  ask: count
  of: [[relate]]
  say: &count_related
    - How many {a.nouns} {a.are}?
    - How many {a.nouns} lie {a.where}?
    - Find {a.referent}. How many {a.nouns} are {a.direction} it?
    - If you count the {a.all}, what do you get?
one_hop.exist:
  ask: exist
  of: [[relate]]
  say: &exist_related
    - Can you see {a.some}?
    - Is there {a.a_noun} somewhere {a.where}?
    - Do any {a.nouns} lie {a.where}?
    - Find {a.referent}. Is there {a.a_noun} {a.direction} it?
one_hop.query:
  ask: query
  of: [[relate]]
  say: &query_related
    - Consider {a.the}. Which {asked} does it have?
    - What {asked} is the {a.noun} {a.where}?
    - Find {a.referent}. What {asked} is the {a.noun} {a.direction} it?
    - Can you name the {asked} of {a.the}?
    - material: Find {a.the}. What is it made of?

two_hop.count: {ask: count, of: [[relate, relate]], say: *count_related}
two_hop.exist: {ask: exist, of: [[relate, relate]], say: *exist_related}
two_hop.query: {ask: query, of: [[relate, relate]], say: *query_related}

three_hop.count: {ask: count, of: [[relate, relate, relate]], say: *count_related}
three_hop.exist: {ask: exist, of: [[relate, relate, relate]], say: *exist_related}
three_hop.query: {ask: query, of: [[relate, relate, relate]], say: *query_related}

same_attribute.count:
  ask: count
  of: [[same]]
  say:
    - How many {a.nouns} {a.are}?
    - Look at {a.referent}. How many {a.nouns} share its {shared}?
    - If you count the {a.all}, what do you get?
same_attribute.exist:
  ask: exist
  of: [[same]]
  say:
    - Can you see {a.some}?
    - Does the scene contain any {a.all}?
    - Look at {a.referent}. Does any {a.noun} share its {shared}?
same_attribute.query:
  ask: query
  of: [[same]]
  say: &query
    - Consider {a.the}. Which {asked} does it have?
    - What {asked} is {a.the}?
    - Look at {a.the}. What is its {asked}?
    - Can you name the {asked} of {a.the}?
    - material: Find {a.the}. What is it made of?

compare_attribute.bare:
  ask: compare
  of: [[], []]
  say:
    - Do {a.the} and {b.the} match in {asked}?
    - Are {a.the} and {b.the} of the same {asked}?
    - Does {a.the} share its {asked} with {b.the}?
    - Is {a.the} the same {asked} as {b.the}?
    - material: Are {a.the} and {b.the} made from the same material?
compare_attribute.first_related:
  ask: compare
  of: [[relate], []]
  say: &compare
    - Does {a.the} have the same {asked} as {b.the}?
    - Does {a.the} share its {asked} with {b.the}?
    - Is {a.the} the same {asked} as {b.the}?
    - Compare {a.the} with {b.the}. Do they have the same {asked}?
compare_attribute.second_related: {ask: compare, of: [[], [relate]], say: *compare}
compare_attribute.both_related: {ask: compare, of: [[relate], [relate]], say: *compare}

compare_integer.less:
  ask: less_than
  of: [[], []]
  say: &less
    - Can you see fewer {a.all} than {b.all}?
    - Does the scene contain fewer {a.all} than {b.all}?
    - Is the count of {a.all} lower than the count of {b.all}?
compare_integer.less_first_related:
  ask: less_than
  of: [[relate], []]
  say:
    - Are there fewer {a.nouns} {a.where} than there are {b.nouns} in the whole scene?
    - Is the count of {a.all} lower than the total count of {b.nouns}?
compare_integer.less_both_related: {ask: less_than, of: [[relate], [relate]], say: *less}
compare_integer.greater:
  ask: greater_than
  of: [[], []]
  say: &greater
    - Can you see more {a.all} than {b.all}?
    - Does the scene contain more {a.all} than {b.all}?
    - Is the count of {a.all} higher than the count of {b.all}?
compare_integer.greater_first_related:
  ask: greater_than
  of: [[relate], []]
  say:
    - Are there more {a.nouns} {a.where} than there are {b.nouns} in the whole scene?
    - Is the count of {a.all} higher than the total count of {b.nouns}?
compare_integer.greater_both_related: {ask: greater_than, of: [[relate], [relate]], say: *greater}
compare_integer.equal:
  ask: equal_integer
  of: [[], []]
  say: &equal
    - Can you see exactly as many {a.all} as {b.all}?
    - Does the scene contain exactly as many {a.all} as {b.all}?
    - Does the count of {a.all} equal the count of {b.all}?
compare_integer.equal_first_related:
  ask: equal_integer
  of: [[relate], []]
  say:
    - Are there exactly as many {a.nouns} {a.where} as there are {b.nouns} in the whole scene?
    - Does the count of {a.all} equal the total count of {b.nouns}?
compare_integer.equal_both_related: {ask: equal_integer, of: [[relate], [relate]], say: *equal}

and.count:
  ask: count
  of: [[both]]
  say:
    - How many {a.nouns} {a.are}?
    - How many {a.nouns} lie {a.where}?
    - If you count the {a.all}, what do you get?
and.query: {ask: query, of: [[both]], say: *query}

# Each side has an article of its own: in "red cubes or balls", the balls might be red too.
or.bare:
  ask: union
  of: [[], []]
  say: &or
    - How many objects are either {a.some} or {b.some}?
    - How many things could be described as {a.some} or as {b.some}?
    - Take any {a.all}, together with any {b.all}. How many objects does that make?
or.first_related: {ask: union, of: [[relate], []], say: *or}
or.both_related: {ask: union, of: [[relate], [relate]], say: *or}
or.two_hop: {ask: union, of: [[relate, relate], []], say: *or}
or.same:
  ask: union
  of: [[same], []]
  say:
    - Take any {a.all}, together with any {b.all}. How many objects does that make?
    - Pick out any {a.all}, and also any {b.all}. How many objects have you picked?
