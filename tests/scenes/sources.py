"""Small data sets in their publishers' layouts, drawn from scenes whose truth is known."""

import gzip
import json
import struct
from dataclasses import dataclass
from functools import cache

import google_crc32c
import h5py
import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull

CLEVR_CODES = {
    "color": ["red", "cyan", "green", "blue", "brown", "gray", "purple", "yellow"],
    "shape": ["sphere", "cylinder", "cube"],
    "material": ["rubber", "metal"],
    "size": ["large", "small"],
}
# As lit objects look: not the paints that the reader knows.
LOOKS = {
    "red": (130, 45, 42),
    "cyan": (55, 150, 150),
    "green": (42, 100, 35),
    "blue": (45, 70, 150),
    "brown": (115, 75, 35),
    "gray": (95, 94, 92),
    "purple": (105, 48, 140),
    "yellow": (160, 148, 55),
}
TEX_CODES = {
    "size": ["medium", "large", "small"],
    "shape": ["monkey", "cylinder", "cube", "sphere"],
    "material": [f"texture{number}" for number in range(60)],
}
CAMERA = np.array([7.4770, -6.5040, 5.34])
FORWARD = -CAMERA / np.linalg.norm(CAMERA)
RIGHT = np.cross(FORWARD, [0, 0, 1]) / np.hypot(*FORWARD[:2])
DOWN = np.cross(FORWARD, RIGHT)
BEHIND = np.cross([0, 0, 1], RIGHT)


@dataclass
class Drawn:
    objects: list
    image: np.ndarray
    labels: np.ndarray


@cache
def example_class():
    """`tf.train.Example`, built by the protobuf library from its published schema."""
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    schema = {
        "BytesList": [("value", field.TYPE_BYTES, True)],
        "FloatList": [("value", field.TYPE_FLOAT, True)],
        "Feature": [("bytes_list", ".BytesList", False), ("float_list", ".FloatList", False)],
        "Entry": [("key", field.TYPE_STRING, False), ("value", ".Feature", False)],
        "Features": [("feature", ".Entry", True)],
        "Example": [("features", ".Features", False)],
    }
    for name, fields in schema.items():
        message = file.message_type.add(name=name)
        for number, (key, kind, repeated) in enumerate(fields, 1):
            typed = {"type": field.TYPE_MESSAGE, "type_name": kind}
            label = field.LABEL_REPEATED if repeated else field.LABEL_OPTIONAL
            options = typed if isinstance(kind, str) else {"type": kind}
            message.field.add(name=key, number=number, label=label, **options)
    return message_factory.GetMessages([file])["Example"]


ONE_BYTE = np.array([bytes([value]) for value in range(256)], object)


def encode(features):
    example = example_class()()
    for key, values in features.items():
        feature = example.features.feature.add(key=key).value
        if values.dtype == np.uint8:
            feature.bytes_list.value.extend(ONE_BYTE[values.ravel()].tolist())
        else:
            feature.float_list.value.extend(values.ravel().tolist())
    return example.SerializeToString()


def frame(data):
    def checked(part):
        crc = google_crc32c.value(part)
        rotated = int(f"{crc:032b}"[-15:] + f"{crc:032b}"[:-15], 2)
        return part + struct.pack("<I", (rotated + 0xA282EAD8) % 2**32)

    return checked(struct.pack("<Q", len(data))) + checked(data)


def write_tfrecords(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.open(path, "wb", compresslevel=1) as file:
        for features in records:
            file.write(frame(encode(features)))
    return path


def entity_rows(drawn, slots, codes, floats):
    """Background first, then the objects, then padding."""

    def padded(values, dtype):
        rows = np.zeros((slots, *np.shape(values)[1:]), dtype)
        rows[1 : len(values) + 1] = values
        return rows

    rows = {key: padded([each[key] for each in drawn.objects], np.float32) for key in floats}
    for key, names in codes.items():
        rows[key] = padded([names.index(each[key]) + 1 for each in drawn.objects], np.uint8)
    return rows | {"visibility": (np.arange(slots) <= len(drawn.objects)).astype(np.float32)}


def write_library(path, rows, images, labels):
    with h5py.File(path, "w") as file:
        file["image"], file["mask"] = np.array(images), np.array(labels)[..., None]
        for key in rows[0]:
            values = np.array([row[key] for row in rows])
            file[key] = values if values.ndim == 3 else values[..., None]
    return path


def project(points):
    """Pixels of a 320 by 240 render, through CLEVR's camera."""
    rays = np.asarray(points) - CAMERA
    return np.stack([rays @ RIGHT, rays @ DOWN], -1) * 350 / (rays @ FORWARD)[..., None] + [
        160,
        120,
    ]


def outlines(shape, centre, radius, degrees):
    turn = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    ring = np.outer(np.cos(turn), RIGHT) + np.outer(np.sin(turn), DOWN)
    if shape == "sphere":
        parts = [ring]
    elif shape == "monkey":
        parts = [0.8 * ring, *(0.35 * ring + side * RIGHT - 0.2 * DOWN for side in (-1, 1))]
    else:
        angles, reach = (turn, 1) if shape == "cylinder" else (turn[::10], np.sqrt(2))
        base = reach * np.exp(1j * (angles + np.radians(degrees)))
        parts = [np.array([(p.real, p.imag, z) for p in base for z in (-1, 1)])]
    for part in parts:
        points = project(centre + radius * part)
        yield points[ConvexHull(points).vertices].ravel().tolist()


@cache
def renders(count, textured=False):
    """CLEVR's scenes, or CLEVRTex's, as flat outlines through the real camera."""
    rng = np.random.default_rng(1)
    codes = TEX_CODES if textured else CLEVR_CODES
    radii = (
        {"large": 0.9, "medium": 0.6, "small": 0.4} if textured else {"large": 0.7, "small": 0.35}
    )
    scenes = []
    for index in range(count):
        objects = []
        while len(objects) < 3 + index % 5:
            each = {key: str(rng.choice(names)) for key, names in codes.items()}
            x, y = rng.uniform(-3, 3, 2).tolist()
            if all(np.hypot(x - other["x"], y - other["y"]) > 1.7 for other in objects):
                z = radii[each["size"]] / (2**0.5 if textured and each["shape"] == "cube" else 1)
                objects.append(each | {"x": x, "y": y, "z": z, "rotation": rng.uniform(0, 360)})
        canvas = Image.new("L", (320, 240))
        centres = np.array([[each[key] for key in "xyz"] for each in objects])
        for k in np.argsort(-centres @ BEHIND).tolist():
            each = objects[k]
            for outline in outlines(each["shape"], centres[k], each["z"], each["rotation"]):
                ImageDraw.Draw(canvas).polygon(outline, fill=k + 1)
        labels = np.asarray(canvas)
        paints = [(120, 120, 120)] + [LOOKS[each.get("color", "red")] for each in objects]
        image = np.array(paints, np.uint8)[labels]
        shiny = np.array([False] + [each["material"] == "metal" for each in objects])[labels]
        image[shiny & (np.arange(320) % 8 < 3)] //= 2
        scenes.append(Drawn(objects, image, labels))
    return scenes


def relationships(drawn):
    points = np.array([[each[key] for key in "xyz"] for each in drawn.objects])
    directions = {"left": -RIGHT, "right": RIGHT, "front": -BEHIND, "behind": BEHIND}
    return {
        name: [[j for j, q in enumerate(points) if (q - p) @ way > 0.2] for p in points]
        for name, way in directions.items()
    }


def clevr_rows(drawn, codes=CLEVR_CODES):
    return entity_rows(drawn, 11, codes, ("x", "y", "z", "rotation"))


def clevr_record(drawn):
    masks = np.array([drawn.labels == k for k in range(11)], np.uint8) * np.uint8(255)
    return clevr_rows(drawn) | {"image": drawn.image, "mask": masks[..., None]}


def cropped(drawn, top):
    def cut(array, resampling):
        square = Image.fromarray(array[top : top + 192, 64:256])
        return np.asarray(square.resize((128, 128), resampling))

    return cut(drawn.image, Image.BILINEAR), cut(drawn.labels, Image.NEAREST)


def write_clevrtex(folder, scenes):
    for index, drawn in enumerate(scenes):
        stem = folder / "clevrtex_full" / str(index // 8) / f"CLEVRTEX_full_{index:06d}"
        stem.parent.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(drawn.image)
        image.putalpha(200)
        image.save(f"{stem}.png", compress_level=1)
        mask = Image.fromarray(drawn.labels)
        mask.putpalette(bytes(range(200, 20, -1)))
        mask.save(f"{stem}_flat.png")
        objects = [
            {key: each[key] for key in (*TEX_CODES, "rotation")}
            | {"index": k, "color": "gray", "3d_coords": [each[key] for key in "xyz"]}
            for k, each in enumerate(drawn.objects, 1)
        ]
        scene = {"objects": objects, "relationships": relationships(drawn)}
        stem.with_suffix(".json").write_text(json.dumps(scene))
    return folder


SPRITE_SHAPES = ["square", "ellipse", "heart"]
SPRITE_COLORS = {"red": (0.9, 0.1, 0.1), "green": (0.2, 0.7, 0.2), "brown": (0.55, 0.3, 0.1)}


@cache
def dsprites(count):
    """As in dSprites, positions from 0 to 1 span the middle half of the picture."""
    rng = np.random.default_rng(2)
    t = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    dip = 13 * np.cos(t) - 5 * np.cos(2 * t) - 2 * np.cos(3 * t) - np.cos(4 * t)
    shapes = {
        "square": 12 * np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]),
        "ellipse": 15 * np.cos(t) + 8j * np.sin(t),
        "heart": 0.75 * (16 * np.sin(t) ** 3 - 1j * dip),
    }
    scenes = []
    for index in range(count):
        canvas, objects = Image.new("L", (64, 64)), []
        for label in range(1, 3 + (0, 0, 1, 0, 2, 0, 3)[index % 7]):
            name, shape = str(rng.choice(list(SPRITE_COLORS))), str(rng.choice(SPRITE_SHAPES))
            x, y = rng.integers(32, size=2) / 31
            scale, angle = rng.integers(5, 11) / 10, rng.uniform(0, 2 * np.pi)
            points = shapes[shape] * scale * np.exp(1j * angle) + 16 + 16j + 32 * complex(x, y)
            outline, alone = [(p.real, p.imag) for p in points], Image.new("L", (64, 64))
            ImageDraw.Draw(canvas).polygon(outline, fill=label)
            ImageDraw.Draw(alone).polygon(outline, fill=1)
            objects.append(
                {"x": x, "y": y, "scale": scale, "orientation": angle, "shape": shape}
                | {"color": SPRITE_COLORS[name], "name": name, "area": np.sum(alone)}
            )
        labels = np.asarray(canvas)
        paints = np.array([(0.4, 0.4, 0.4)] + [each["color"] for each in objects])
        scenes.append(Drawn(objects, (paints * 255).astype(np.uint8)[labels], labels))
    return scenes


def dsprites_rows(drawn):
    rows = entity_rows(
        drawn, 6, {"shape": SPRITE_SHAPES}, ("x", "y", "scale", "orientation", "color")
    )
    rows["color"][0] = 0.4
    return rows | {"shape": rows["shape"].astype(np.float32)}


def dsprites_record(drawn):
    masks = (drawn.labels[..., None] == np.arange(6)).astype(np.uint8) * np.uint8(255)
    return dsprites_rows(drawn) | {"image": drawn.image, "mask": masks[..., None]}


def named(stored, row):
    """The row's objects, each as `{property: name}`."""
    properties = stored.properties(row, row + 1)
    return [
        {key: stored.categories[key][codes[0, k]] for key, codes in properties.categorical.items()}
        for k in range(properties.counts[0])
    ]


def related(stored, row):
    """The row's relations, as CLEVR's JSON lists them."""
    scene = stored.scenes(row, row + 1)
    return {
        name: [np.flatnonzero(others).tolist() for others in table[: scene.counts[0]]]
        for name, table in zip(scene.vocabulary.relations, scene.relations[0], strict=True)
    }


def answers(stored):
    """Yes, no, the counts from 0, and every attribute value."""
    words = stored.vocabulary
    return 2 + words.max_objects + 1 + sum(map(len, words.attributes.values()))
