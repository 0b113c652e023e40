"""The convolutions of CNN and MultiCNN: Table 3, which is drawn without torch."""

# By the side of the image: each one's kernel size, stride and channels. All leave a 4×4 map.
LAYERS = {
    64: ((8, 4, 32), (4, 2, 64), (3, 1, 64)),
    128: ((8, 4, 32), (4, 2, 64), (4, 2, 64), (3, 1, 64)),
}
