"""The yardstick for speed: OpenCV's MOG2, with each encoder on a thread and at its fastest.

python benchmarks/mog2_script.py CLIP FOLDER background,foreground,mask
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import cv2

DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
BACKLOG = 4  # frames that may wait for an encoder


def cleaned(mask):
    """OpenCV's mask without its shadows, after the customary median filter and closing."""
    certain = cv2.compare(mask, 255, cv2.CMP_EQ)
    return cv2.morphologyEx(cv2.medianBlur(certain, 5), cv2.MORPH_CLOSE, DISC)


class Encoder(ThreadPoolExecutor):
    def __init__(self, folder, name, image):
        super().__init__(1)
        self._jobs, size = [], {"height": image.shape[0], "width": image.shape[1]}
        if name == "mask":
            self._video = av.open(folder / "mask.mkv", "w")
            self._stream = self._video.add_stream("ffv1", 25, pix_fmt="gray", **size)
        else:
            self._video = av.open(folder / f"{name}.mp4", "w")
            fastest = {"preset": "ultrafast", "crf": "18"}
            self._stream = self._video.add_stream("libx264", 25, fastest, **size)

    def put(self, image):
        frame = av.VideoFrame.from_numpy_buffer(image, "gray" if image.ndim == 2 else "bgr24")
        self._jobs.append(self.submit(self._encode, frame))
        if len(self._jobs) > BACKLOG:
            self._jobs.pop(0).result()

    def finish(self):
        self.submit(self._encode, None).result()
        self._video.close()

    def _encode(self, frame):
        self._video.mux(self._stream.encode(frame))


def main(clip, folder, outputs):
    capture, subtractor = cv2.VideoCapture(clip), cv2.createBackgroundSubtractorMOG2()
    encoders = {}
    while (image := capture.read()[1]) is not None:
        mask = cleaned(subtractor.apply(image))
        for name in outputs.split(","):
            if name == "background":
                picture = subtractor.getBackgroundImage()
            else:
                picture = mask if name == "mask" else cv2.copyTo(image, mask)
            if name not in encoders:
                encoders[name] = Encoder(Path(folder), name, picture)
            encoders[name].put(picture)
    for encoder in encoders.values():
        encoder.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
