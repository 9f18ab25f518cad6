"""Frames that repeat the one before, spliced into x264's stream without running x264.

A still background, or an empty foreground, repeats for most of a clip. x264 takes milliseconds to
find that a 1080p frame has not changed, which on quiet footage is much of a run.

A P-slice in which every macroblock is skipped is an exact copy of the last picture, so x264's
next frame decodes as if it were not there. Only `frame_num` has to be counted on. The bit
positions follow section 7.3.3 of H.264, for the parameter sets that `OPTIONS` produce: one slice
a frame, one reference, CAVLC, a 4-bit `frame_num`, and no separate picture order count.
"""

import av

OPTIONS = {
    "preset": "ultrafast",
    "tune": "zerolatency",  # no look-ahead and no B-frames
    "forced-idr": "1",
    "x264-params": "keyint=infinite",  # the caller places the keyframes
}

ANY_PICTURE = OPTIONS | {"crf": "18"}
# Rate control costs as much on black as on anything else. For objects on black, this quantiser
# gives about the mean PSNR and the bytes of CRF 18.
MOSTLY_BLACK = OPTIONS | {"qp": "14"}

_P_SLICE = b"\x00\x00\x00\x01\x41"  # a start code, then the type of a slice used for reference
_BEFORE_NUMBER = "1001101"  # 1: first macroblock 0; 00110: all slices are P; 1: parameter set 0
_AFTER_NUMBER = "0001010"  # 000: references as usual; 1: the same quantiser; 010: no deblocking
_LAMBDA = 118  # FFmpeg's units of quality in one step of the quantiser


def repeat(number: int, width: int, height: int) -> bytes:
    """A frame that copies the last, `number` frames after a keyframe."""
    skipped = f"{-(-width // 16) * -(-height // 16) + 1:b}"
    golomb = skipped.zfill(2 * len(skipped) - 1)
    bits = f"{_BEFORE_NUMBER}{number % 16:04b}{_AFTER_NUMBER}{golomb}1"
    size = -(-len(bits) // 8)
    return _P_SLICE + int(bits.ljust(8 * size, "0"), 2).to_bytes(size)


def renumber(packet: av.Packet, number: int) -> None:
    """Make one of x264's P-frames the frame that is `number` after the keyframe."""
    header = memoryview(packet)[len(_P_SLICE) : len(_P_SLICE) + 2]
    bits = f"{int.from_bytes(header):016b}"
    if memoryview(packet)[: len(_P_SLICE)] != _P_SLICE or not bits.startswith(_BEFORE_NUMBER):
        raise RuntimeError("x264 wrote an unexpected slice header")
    rest = bits[len(_BEFORE_NUMBER) + 4 :]
    header[:] = int(f"{_BEFORE_NUMBER}{number % 16:04b}{rest}", 2).to_bytes(2)


def quantiser(packet: av.Packet) -> float:
    return int.from_bytes(bytes(packet.get_sidedata("quality_stats"))[:4], "little") / _LAMBDA
