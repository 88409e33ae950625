"""A photograph in 64 colors. The palette is a map, so adjacent entries are similar.

DATA is an image file. The default is NASA's portrait of Eileen Collins, in the data directory.
"""

import numpy as np
from example_files import choose_files
from matplotlib.figure import Figure
from PIL import Image

import somforge as sf

data_path, figure_path = choose_files(__doc__, "astronaut_rgb.npz", "colour_quantisation.png")
if data_path.suffix == ".npz":
    photo = np.load(data_path)["X"].reshape(np.load(data_path)["image_shape"])
else:
    photo = np.asarray(Image.open(data_path).convert("RGB"))
pixels = photo.reshape(-1, 3)

som = sf.train(pixels, sf.Grid(8, 8, "rect"))
palette = som.codebook.round().clip(0, 255).astype(np.uint8)
print(f"Mean error: {som.quantization_error(pixels):.1f} of 255")

figure = Figure((12, 4.3), layout="constrained")
images = {
    f"{len(np.unique(pixels @ [1 << 16, 1 << 8, 1])):,} colors": photo,
    "64 colors": palette[som.predict(pixels)].reshape(photo.shape),
    "The palette": palette.reshape(8, 8, 3),
}
for ax, (title, image) in zip(figure.subplots(1, 3), images.items(), strict=True):
    ax.imshow(image)
    ax.set_title(title)
    ax.set_axis_off()
figure.savefig(figure_path)
