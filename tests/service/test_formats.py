"""A live frame's cheapest way to the tracker gives what the whole picture would."""

import cv2
import numpy as np
import pytest

from tests.avatars.scenes import face
from tests.tracking.acting import drawn, error, play, shifted
from tracker import Tracker
from tracker.capture.formats import Jpeg, Yuyv
from tracker.service.shrinking import bearable_shrink

SIZE = (1283, 962)  # which no shrink divides


def jpeg_of(picture):
    return cv2.imencode(".jpg", picture)[1]


@pytest.fixture(scope="module")
def large():
    return cv2.resize(drawn()[0], SIZE, interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("brightness", [1, 0.08])
def test_lengths_are_those_of_the_whole_picture_through_changes_of_shrink_and_a_loss(large, brightness):
    pictures = [large] * 6 + [shifted(large, 330)] * 3
    jpegs = [jpeg_of(cv2.convertScaleAbs(picture, alpha=brightness)) for picture in pictures]
    whole = play([Jpeg().image(jpeg, 1) for jpeg in jpegs], Tracker(smoothing=False))
    images = [Jpeg().image(jpeg, shrink) for jpeg, shrink in zip(jpegs, (4, 1, 2, 2, 4, 4, 4, 2, 2), strict=True)]
    assert (images[0].pixels.shape, images[0].width, images[0].height) == ((241, 321, 1), *SIZE)
    for one, other in zip(play(images, Tracker(smoothing=False)), whole, strict=True):
        assert one.id == other.id and error(one, other.landmarks) < 1
        assert np.abs((one.landmarks - other.landmarks)[17:].mean(0)).max() < 1  # half of a pixel shrunk by 4 is 1.5
        assert one.pose.z == pytest.approx(other.pose.z, rel=0.02)


@pytest.mark.parametrize(("brightness", "is_copied"), [(1, False), (0.15, True)])
def test_yuyv_is_read_where_it_lies_unless_black_must_be_black(brightness, is_copied):
    picture = cv2.convertScaleAbs(drawn()[0], alpha=brightness)
    image = Yuyv().image(raw := cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_YUY2), 1)
    assert np.shares_memory(image.pixels, raw) != is_copied
    assert error(play([image])[0], play([picture])[0].landmarks) < 0.5


def test_a_cameras_jpeg_may_lack_its_tables_or_be_padded_but_not_cut_short():
    data = jpeg_of(drawn()[0]).tobytes()
    bare = data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xda") :]

    def decoded(packet):
        return Jpeg().pixels(np.frombuffer(packet, np.uint8), False)

    assert np.array_equal(decoded(bare + bytes(100)), decoded(data))
    assert [decoded(packet) for packet in (data[:-500], data[:100], b"\xff\xd9", bytes(100))] == [None] * 4


@pytest.mark.parametrize(
    ("sides", "wanted", "present", "shrink"),
    [([190], 1, 1, 1), ([190], 1, 2, 2), ([160], 1, 2, 1), ([600], 1, 1, 4), ([600], 2, 4, 1), ([600, 300], 2, 1, 2)],
)
def test_the_smallest_face_and_a_free_seat_limit_the_shrink(sides, wanted, present, shrink):
    faces = [face() for _ in sides]
    for each, side in zip(faces, sides, strict=True):
        each.box = [0, 0, side / 2, side]
    assert bearable_shrink(faces, wanted, present) == shrink
