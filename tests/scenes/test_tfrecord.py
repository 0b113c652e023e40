import gzip

import numpy as np
import pytest
from scenes.sources import encode, example_class, frame, write_tfrecords

from objlens.config.errors import InputError
from objlens.datasets.synthetic.tfrecord import read_examples

RECORD = {"image": np.arange(256, dtype=np.uint8).reshape(16, 16), "x": np.float32([1.5, -2])}
FRAMED = frame(encode(RECORD))


def test_it_reads_what_the_protobuf_library_wrote(tmp_path):
    rng = np.random.default_rng(0)
    # These sizes put the lengths on each side of a varint's boundaries.
    records = [
        {"bytes": rng.integers(256, size=n, dtype=np.uint8), "floats": rng.random(n, np.float32)}
        for n in (1, 31, 32, 42, 43, 5461, 5462)
    ]
    examples = read_examples(write_tfrecords(tmp_path / "a", records))
    for example, record in zip(examples, records, strict=True):
        assert np.array_equal(example.uint8("bytes", len(record["bytes"])), record["bytes"])
        assert np.array_equal(example.floats("floats", len(record["bytes"])), record["floats"])


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(FRAMED * 3)[:-30], "cut short"),
        (gzip.compress(FRAMED + FRAMED[:5]), r"record 1 \(it is cut short"),
        (gzip.compress(FRAMED[:-2]), "cut short"),
        (gzip.compress(flipped(FRAMED, 2)), "checksum"),
        (gzip.compress(flipped(FRAMED, 300)), "checksum"),
        (gzip.compress(frame(b"plain text")), "not a tf.train.Example"),
        (b"<html>Access denied</html>", "Not a gzipped file"),
        (FRAMED, "leave it compressed"),
    ],
    ids=["stream", "header", "body", "length", "data", "other", "page", "unpacked"],
)
def test_damage_is_a_clear_error(content, cause, tmp_path):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        list(read_examples(tmp_path / "a"))


def test_a_feature_of_another_shape_or_type_is_refused(tmp_path):
    (example,) = read_examples(write_tfrecords(tmp_path / "a", [RECORD]))
    for read, name, size in [
        (example.uint8, "image", 255),
        (example.floats, "image", 64),
        (example.floats, "x", 3),
        (example.uint8, "mask", 1),
    ]:
        with pytest.raises(InputError, match=f"record 0 has no feature '{name}'"):
            read(name, size)


def test_one_long_string_is_not_taken_for_short_ones(tmp_path):
    message = example_class()()
    message.features.feature.add(key="image").value.bytes_list.value.append(b"1234")
    (tmp_path / "a").write_bytes(gzip.compress(frame(message.SerializeToString())))
    with pytest.raises(InputError, match="no feature 'image'"):
        next(read_examples(tmp_path / "a")).uint8("image", 2)
