"""The vector kernels against plain NumPy, and against any input with bounds checking on."""

import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from tracker.kernels.networks import ONE, NetworkPacker, chance, run
from tracker.kernels.sampling import BLACK_OFFSET, GREY_UNIT, new_plane, resample
from tracker.model.loading import load_models
from tracker.vision.detect.verifier import SIDE, VIEW_SIDE
from tracker.vision.fit.records import CANVAS_SIDE, Place
from tracker.vision.image import image_of
from tracker.vision.ispm import in_16_bits


@given(st.integers(6, 30), st.integers(6, 30), st.sampled_from([2, 4, 6]), st.integers(1, 2), st.integers(1, 99))
def test_a_network_computes_what_numpy_does(height, width, side, stride, outputs):
    rng = np.random.default_rng(height * width)

    def layer(*shape, relu):
        scale = rng.uniform(0.5, 1, shape[-1]) / (70 * np.prod(shape[:-1]) ** 0.5)
        weights = rng.integers(-127, 128, shape, np.int8)
        return {"weights": weights, "scale": scale, "bias": rng.normal(size=shape[-1]), "stride": stride, "relu": relu}

    picture = rng.integers(-2 * ONE, 2 * ONE, (height, width), np.int16)
    first = layer(side, side, 1, 32, relu=True)
    windows = sliding_window_view(picture / ONE, (side, side))[::stride, ::stride]
    hidden = (np.tensordot(windows, first["weights"][:, :, 0], 2) * first["scale"] + first["bias"]).clip(0).ravel()
    second = layer(len(hidden), outputs, relu=False)
    packer = NetworkPacker()
    network, size = packer.add([first, second], height, width)
    answer = np.zeros(size, np.int16)
    run(packer.pack(), network, picture.ravel(), height, width, answer, np.zeros(packer.scratch_size, np.int16))
    assert answer[:outputs] / ONE == pytest.approx(
        hidden @ second["weights"] * second["scale"] + second["bias"], abs=0.02
    )


@given(st.floats(0.3, 9), st.floats(-3.2, 3.2), st.booleans())
def test_resampling_puts_every_sample_where_it_belongs(size, angle, colour):
    def waves(places):
        return 128 + 60 * np.sin(places.real / (9 * size + 9)) + 60 * np.cos(places.imag / (8 * size + 8))

    frame = waves(np.arange(640) + 1j * np.arange(480)[:, None]).round().astype(np.uint8)
    image = image_of(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if colour else frame)
    centre, step, picture = 301.3 + 250.6j, complex(size * np.exp(1j * angle)), np.zeros(32 * 32, np.float32)
    assert resample(image.pixels, centre, step, 2, 1.0, new_plane(640, 48), picture, 32, 32)
    along = np.arange(32) - 15.5
    errors = picture * GREY_UNIT - waves(centre + step * (along + 1j * along[:, None])).ravel()
    assert np.abs(errors).max() < 1.3


@pytest.mark.parametrize("is_backlit", [False, True])
def test_the_verifier_sees_tones_about_their_mean(is_backlit):
    model, frame = load_models(None)[0], np.random.default_rng(0).integers(10, 40, (200, 200), np.uint8)
    frame[:, :65] += 200 * np.uint8(is_backlit)
    image, centre = image_of(frame), 100 + 100j
    samples = model.fitter.cut(image, Place(centre, CANVAS_SIDE / VIEW_SIDE + 0j), SIDE).reshape(SIDE, SIDE)
    tones = (samples.ravel() + BLACK_OFFSET) ** 0.25
    expected = (tones - tones.mean()) / np.linalg.norm(tones - tones.mean())
    assert model.verifier.look(image, Place(centre, 1 + 0j))[1] == pytest.approx(expected, abs=1e-4)


def test_kernels_stay_in_bounds_and_finite_for_any_input():
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--numprocesses=0",
        "-p",
        "no:cacheprovider",
        Path(__file__).with_name("any_input.py"),
    ]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout[-4000:]


def test_the_quick_sigmoid_is_right_for_every_reading():
    logits = np.arange(-(2**15), 2**15, 37)
    quick = np.array([chance(logit) for logit in logits])
    assert quick == pytest.approx(1 / (1 + np.exp(-logits / ONE)), abs=2e-6)


def test_a_table_in_16_bits_keeps_each_row_to_its_own_scale():
    rows = (np.random.default_rng(0).normal(size=(3, 50)) * [[1e-6], [1e3], [0]]).astype(np.float32)
    whole, units = in_16_bits(rows)
    assert (np.abs(whole * units[:, None] - rows) <= 2e-5 * np.abs(rows).max(1, keepdims=True)).all()
