# COCO's list of 91 classes has these too, but no image is labelled with them. A detector that
# learned from it never finds one.
unlearnt: [street sign, hat, shoe, eye glasses, plate, mirror, window, desk, door, blender]

# Everyday names of a detector's classes. This is not CHAIR's list, though the two overlap.
names:
  person:
    [people, man, woman, boy, girl, child, lady, guy, kid, player, rider, skier, surfer, worker,
     chef, pedestrian, skateboarder, snowboarder]
  bicycle: [bike]
  motorcycle: [motorbike, scooter, dirt bike]
  car: [taxi, sedan]
  airplane: [plane, aeroplane, jet, aircraft]
  train: [locomotive]
  boat: [ship, sailboat]
  fire hydrant: [hydrant]
  bird: [duck, pigeon, seagull]
  cat: [kitten]
  dog: [puppy]
  horse: [pony]
  sheep: [lamb]
  cow: [cattle, bull]
  handbag: [purse]
  suitcase: [luggage]
  skis: [ski]
  sports ball: [ball]
  tennis racket: [racket]
  cup: [mug]
  donut: [doughnut]
  couch: [sofa]
  potted plant: [houseplant]
  dining table: [table]
  tv: [television, monitor]
  cell phone: [phone, smartphone]
  oven: [stove]
  refrigerator: [fridge]
