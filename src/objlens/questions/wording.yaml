# The ways to say a value or a relation. Any other is said by its own name.
values:
  size:
    large: [large, big]
    small: [small, tiny]
    medium: [medium-sized]
  material:
    metal: [metal, metallic, shiny]
    rubber: [rubber, matte]
  shape:
    cube: [cube, block]
    sphere: [sphere, ball]
    ellipse: [ellipse, oval]
    monkey: [monkey head]
any_shape: [object, thing]
relations:
  left: [to the left of, further left than]
  right: [to the right of, further right than]
  front: [in front of]
  above: [above, higher up than]
  below: [below, lower down than]
