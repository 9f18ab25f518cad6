"""Planes as pictures: in RGB, through the display window, or under a mask."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.frames import Mask, PixelLayout, Plane, Planes, empty_mask
from rpca_bgsub.media.clip import Clip
from rpca_bgsub.media.read.footage import BT709

# The shares of red and blue in luma, by H.273 matrix code. Like FFmpeg, take the rest as BT.601.
# OpenCV applies the matrix, as FFmpeg's scaler is slower and leaves 16-bit white at 65,283.
_LUMA_SHARES = {
    1: (0.2126, 0.0722), 4: (0.3, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593),
    10: (0.2627, 0.0593),
}  # fmt: skip
_BT601 = (0.299, 0.114)


def masked(planes: Planes, mask: Mask, layout: PixelLayout) -> Planes:
    """The pixels under the mask, and black elsewhere. Empty masks all give the same tuple."""
    if mask is empty_mask(layout.shapes[0]) or not cv2.hasNonZero(mask):
        return _black(layout)
    across, down = layout.chroma_step
    if layout.width % across:
        chroma_mask = np.ascontiguousarray(mask[::down, ::across])
    else:  # narrowing wide integers takes half the time of a strided copy
        chroma_mask = mask[::down].view(f"<u{across}").astype(np.uint8, copy=False)
    masks = (mask, chroma_mask, chroma_mask)
    return tuple(map(cv2.copyTo, planes, masks, (plane.copy() for plane in _black(layout))))


@lru_cache(maxsize=1)
def _black(layout: PixelLayout) -> Planes:
    return tuple(
        np.full(shape, black, layout.dtype)
        for shape, black in zip(layout.shapes, layout.black, strict=True)
    )


def to_image(planes: Planes, clip: Clip) -> NDArray[Any]:
    """A grey (H, W) or RGB (H, W, 3) array at the input's depth.

    Grey and RGB keep their values. YUV becomes RGB over the whole range of 8 or 16 bits.
    """
    if clip.layout.model == "grey":
        return planes[0]
    if clip.layout.model == "rgb":
        return cv2.merge(planes)
    return _yuv_to_rgb(planes, clip, _black_and_white(clip.layout))


def from_image(image: NDArray[Any], clip: Clip) -> Planes:
    """The inverse of `to_image`. An image of another depth or colour model is converted."""
    layout = clip.layout
    values = np.atleast_3d(image).astype(np.float32)
    rgb = np.ascontiguousarray(values[..., :3] if values.shape[2] > 2 else values[..., [0, 0, 0]])
    if image.dtype != layout.dtype:
        white = np.iinfo(image.dtype).max if image.dtype.kind == "u" else 1
        rgb *= (np.iinfo(layout.dtype).max if layout.model == "yuv" else 2**layout.bits - 1) / white
    if layout.model == "yuv":
        affine = np.r_[_yuv_affine(clip, _black_and_white(layout)), [(0, 0, 0, 1)]]
        planes = cv2.split(cv2.transform(rgb, np.linalg.inv(affine)[:3]))
    else:
        planes = cv2.split(rgb if layout.model == "rgb" else cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    resized = (
        cv2.resize(plane, shape[::-1], interpolation=cv2.INTER_AREA)
        for plane, shape in zip(planes, layout.shapes, strict=True)
    )
    return tuple(np.rint(p).clip(0, 2**layout.bits - 1).astype(layout.dtype) for p in resized)


def to_display(planes: Planes, clip: Clip, dtype: type = np.uint8) -> NDArray[Any]:
    """An RGB (H, W, 3) array as it should be seen: through `clip.levels`, if there are any."""
    if clip.layout.model == "yuv":
        image = _yuv_to_rgb(planes, clip, _window(clip))
        window = (0, int(np.iinfo(image.dtype).max))
    else:
        image, window = cv2.merge(planes * (3 // len(planes))), _window(clip)
    return _stretch(image, window, (0, np.iinfo(dtype).max), dtype)


def to_yuv420(planes: Planes, clip: Clip) -> Planes:
    """Planes for H.264: 8-bit 4:2:0 with even sides, through `clip.levels`.

    YUV keeps its matrix and range. Grey and RGB become limited-range BT.601.
    """
    layout = clip.layout
    half = (-(-layout.height // 2), -(-layout.width // 2))
    if layout.model == "grey":
        luma = _stretch(planes[0], _window(clip), (0, 255))
        neutral = np.full(half, 128, np.uint8)
        planes = (_stretch(luma, (0, 255), (16, 235)), neutral, neutral)
    elif layout.model == "rgb":
        image = _pad(to_display(planes, clip), 2 * half[0], 2 * half[1])
        luma = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)[
            : len(image)
        ]  # its chroma is not averaged
        to_chroma = np.linalg.inv(_rgb_from_yuv(_BT601)) * 224 / 255
        small = cv2.resize(image, half[::-1], interpolation=cv2.INTER_AREA)
        planes = (luma, *cv2.split(cv2.transform(small, np.c_[to_chroma, (0, 128, 128)]))[1:])
    else:
        planes = _yuv_to_8_bits(planes, clip)
        if layout.chroma_step != (2, 2):
            halved = (cv2.resize(p, half[::-1], interpolation=cv2.INTER_AREA) for p in planes[1:])
            planes = (planes[0], *halved)
    return (_pad(planes[0], 2 * half[0], 2 * half[1]), *planes[1:])


def _black_and_white(layout: PixelLayout) -> tuple[int, int]:
    white = 2**layout.bits - 1 if layout.full_range else 235 << (layout.bits - 8)
    return layout.black[0], white


def _window(clip: Clip) -> tuple[int, int]:
    return clip.levels or _black_and_white(clip.layout)


def _stretch(
    plane: Plane, source: tuple[float, float], target: tuple[float, float], dtype: type = np.uint8
) -> Plane:
    """Map one range of values to another, rounding and saturating."""
    if source == target and plane.dtype == dtype:
        return plane
    gain = (target[1] - target[0]) / (source[1] - source[0])
    depth = cv2.CV_8U if dtype == np.uint8 else cv2.CV_16U
    return cv2.addWeighted(plane, gain, plane, 0, target[0] - gain * source[0], dtype=depth)


def _pad(plane: Plane, rows: int, columns: int) -> Plane:
    below, right = rows - plane.shape[0], columns - plane.shape[1]
    if not (below or right):
        return plane
    return cv2.copyMakeBorder(plane, 0, below, 0, right, cv2.BORDER_REPLICATE)


def _yuv_to_8_bits(planes: Planes, clip: Clip) -> Planes:
    if clip.layout.bits == 8:
        return planes
    low, high = _window(clip)
    black, white = (0, 255) if clip.layout.full_range else (16, 235)
    neutral = clip.layout.black[1]
    chroma = ((neutral, neutral + high - low), (128, 128 + white - black))
    luma = _stretch(planes[0], (low, high), (black, white)).clip(black, white)
    return (luma, *(_stretch(plane, *chroma) for plane in planes[1:]))


def _rgb_from_yuv(shares: tuple[float, float]) -> NDArray[np.float64]:
    red, blue = shares
    green, from_v, from_u = 1 - red - blue, 2 * (1 - red), 2 * (1 - blue)
    to_green = (1, -from_u * blue / green, -from_v * red / green)
    return np.array([(1, 0, from_v), to_green, (1, from_u, 0)])


def _yuv_to_rgb(planes: Planes, clip: Clip, window: tuple[int, int]) -> NDArray[Any]:
    layout = clip.layout
    stacked = cv2.merge([planes[0], *(_enlarged_chroma(plane, layout) for plane in planes[1:])])
    return cv2.transform(stacked, _yuv_affine(clip, window), stacked)


def _enlarged_chroma(plane: Plane, layout: PixelLayout) -> Plane:
    """Each sample repeated for its pixels. `cv2.resize` takes six times as long."""
    across, down = layout.chroma_step
    wide = cv2.merge([plane] * across).reshape(len(plane), -1)
    return wide.repeat(down, axis=0)[: layout.height, : layout.width]


def to_yuv444(planes: Planes, clip: Clip) -> Planes:
    """Planes for ProRes: 10-bit limited-range BT.709, through `clip.levels`."""
    matrix = np.linalg.inv(_rgb_from_yuv(_LUMA_SHARES[BT709])) * [[876], [896], [896]] / 65535
    image = to_display(planes, clip, np.uint16)
    return tuple(cv2.split(cv2.transform(image, np.c_[matrix, (64, 512, 512)])))


def _yuv_affine(clip: Clip, window: tuple[int, int]) -> NDArray[np.float64]:
    """The (3, 4) map from YUV to RGB over the whole range of the planes' type."""
    layout = clip.layout
    chroma_gain = 1 if layout.full_range else 219 / 224
    gains = np.array([1, chroma_gain, chroma_gain]) / (window[1] - window[0])
    matrix = _rgb_from_yuv(_LUMA_SHARES.get(clip.colour.matrix, _BT601)) * gains
    matrix *= np.iinfo(layout.dtype).max
    return np.asarray(np.c_[matrix, -matrix @ (window[0], *layout.black[1:])])
