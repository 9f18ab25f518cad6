"""Draw docs/result.png: one frame of a synthetic clip, beside the three videos made from it.

python benchmarks/readme_picture.py
"""

import itertools
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw, ImageFont

from rpca_bgsub import media, separate
from rpca_bgsub.evaluation.synth import write_clip

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "result.png"
SEED, FRAME = 1, 220
PANEL, GAP, CAPTION = (320, 240), 6, 28  # pixels


def panel(video: Path) -> Image.Image:
    clip = media.open_clip(video)
    frame = next(itertools.islice(clip.frames(), FRAME, None))
    return Image.fromarray(media.to_display(frame.planes, clip)).resize(PANEL, Image.LANCZOS)


def main() -> None:
    with TemporaryDirectory() as scratch:
        clip = Path(scratch, "input.mp4")
        write_clip(clip, scenario="walkers", size=(640, 480), seed=SEED)
        separate(clip, scratch)
        outputs = ("background.mp4", "foreground.mp4", "mask.mkv")
        videos = [clip, *(Path(scratch, "input", name) for name in outputs)]
        width, height = PANEL
        sheet = Image.new(
            "RGB", (len(videos) * (width + GAP) + GAP, height + CAPTION + GAP), "white"
        )
        pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
        for column, video in enumerate(videos):
            left = GAP + column * (width + GAP)
            sheet.paste(panel(video), (left, CAPTION))
            pen.text((left + width / 2, CAPTION / 2), video.name, "black", font, anchor="mm")
    # A palette keeps the file small; refining it by k-means saves the few bright clothes.
    sheet.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=5).save(PICTURE, optimize=True)
    print(f"{PICTURE}: {PICTURE.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
