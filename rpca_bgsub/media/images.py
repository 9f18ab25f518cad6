"""Single still images, in and out."""

import errno
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.errors import ClipError
from rpca_bgsub.media.file_kinds import TIFF_EXTENSIONS, TIFF_SIGNATURES
from rpca_bgsub.media.read.footage import SIZE_LIMIT, Colour, check_size
from rpca_bgsub.media.read.tiff import read_first_page, upright
from rpca_bgsub.media.write.png import deflated, image_png
from rpca_bgsub.runtime import machine

Image = NDArray[Any]  # (H, W), or (H, W, channels): grey or RGB, perhaps followed by alpha

_PLAIN_MODES = {"1", "L", "LA", "I", "I;16", "I;16B", "F", "RGB", "RGBA"}  # as Pillow names them
_TIFF_THREADS = 4  # more would wait for the frames
_PNG_DEPTH = 24  # the byte of a PNG file that gives its bits a sample
_PGM_OR_PPM = (b"P2", b"P3", b"P5", b"P6")


def read_image(path: Path) -> Image | None:
    """An upright image at its own depth, or None if the file is damaged.

    Raises OSError if the file cannot be read, as it may be whole on another try.
    """
    try:
        with path.open("rb") as file:
            if file.read(4) in TIFF_SIGNATURES:
                return read_first_page(path)
        return _decode(path.read_bytes(), path.name)
    except Exception as error:
        if is_damage(error):
            return None
        if isinstance(error, OSError):
            error.filename = str(path)
        raise


def is_damage(error: Exception) -> bool:
    """Whether a decoder's error, which can be of any type, comes from the file's content."""
    if isinstance(error, OSError):
        return error.errno in (None, errno.EINVAL)  # a damaged offset makes a seek invalid
    return not isinstance(error, ClipError | MemoryError)


def _decode(data: bytes, name: str) -> Image | None:
    import imagecodecs
    import imageio.v3 as iio
    from PIL.Image import DecompressionBombError, DecompressionBombWarning

    warnings.simplefilter("ignore", DecompressionBombWarning)  # our own limit is lower
    try:
        with iio.imopen(data, "r", plugin="pillow") as image:
            height, width = image.properties(index=0).shape[:2]
            check_size(width, height)
            tags = image.metadata(index=0, exclude_applied=False)
            mode = tags["mode"]
            is_deep_png = data.startswith(b"\x89PNG") and data[_PNG_DEPTH] == 16
            pixels: Any
            # imageio would cut deep colour to 8 bits, and rescale 12-bit grey.
            if imagecodecs.jpeg2k_check(data) and mode in _PLAIN_MODES:
                pixels = imagecodecs.jpeg2k_decode(data, numthreads=1)
            elif data.startswith(_PGM_OR_PPM) or (is_deep_png and mode in ("RGB", "RGBA")):
                pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
                if pixels is None:
                    return None
                if pixels.ndim == 3:
                    pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
            else:
                how: dict[str, Any] = {} if mode in _PLAIN_MODES else {"mode": "RGBA"}
                pixels = image.read(index=0, **how)
    except OSError as error:
        if isinstance(error.__cause__, DecompressionBombError):
            raise ClipError(f"{name} is too large {SIZE_LIMIT}; scale it down") from error
        raise
    return upright(pixels.astype(np.uint16) if mode == "I" else pixels, tags.get("Orientation", 1))


def write_image(path: Path, image: Image, colour: Colour | None = None) -> None:
    """Write a grey, RGB or RGBA array without loss: 8 or 16 bits as PNG, any type as TIFF.

    A PNG carries the clip's `colour` tags if they are HDR or wide gamut.
    """
    if path.suffix.lower() in TIFF_EXTENSIONS:
        import tifffile

        data: Any = image
        # A residual is dense, which suits tifffile's own deflate. Pictures are often flat.
        if is_picture := image.dtype.kind == "u":
            differences = np.diff(image, axis=1, prepend=image.dtype.type(0))  # TIFF's predictor
            data = iter([deflated(np.ascontiguousarray(differences))])
        tifffile.imwrite(
            path,
            data,
            shape=image.shape,
            dtype=image.dtype,
            photometric="rgb" if image.ndim == 3 else "minisblack",
            compression="zlib",
            compressionargs={"level": 1},
            predictor=is_picture,
            rowsperstrip=len(image) if is_picture else None,
            maxworkers=min(_TIFF_THREADS, machine.cores()),
        )
    else:
        path.write_bytes(image_png(image, colour))
