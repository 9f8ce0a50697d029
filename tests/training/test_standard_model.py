"""The trainer of the shipped model."""

import importlib.util

import cv2
import numpy as np
import pytest

from tests.conftest import require
from tests.daemon import facewire
from tests.tracking.acting import drawn
from tracker import Tracker
from tracker.model.file import read_model, shipped_path
from tracker.model.loading import SHIPPED_MODEL, load_models
from tracker.vision.fit import cascade
from tracker.vision.fit.patch_fitter import PatchFitter
from tracker.vision.fit.windows import CONTRAST_FLOOR
from tracker.vision.image import image_of


@pytest.fixture
def torch():
    require(importlib.util.find_spec("torch"), "PyTorch, from the train extra")
    return importlib.import_module("torch")


def test_the_kernels_compute_what_was_trained(torch):
    from facewire_train.standard_model.fitter_plan import FitterNet

    torch.manual_seed(0)
    mean = load_models(None)[0].fitter.mean_shape
    network = FitterNet(torch.view_as_real(torch.from_numpy(mean)))
    fitter, image = PatchFitter(network.stored()), image_of(drawn()[0])
    place = fitter.place_of((drawn()[1] @ [1, 1j]).astype(np.complex64))
    soft = fitter.cut(image, place, cascade.CANVAS_SIDE).reshape(cascade.CANVAS_SIDE, -1)
    sharp = soft - network.stored()["sharpening"] * cv2.Laplacian(soft, -1)
    canvas = torch.from_numpy(sharp.clip(0))[None, None]
    for _ in range(12):  # settles the normalisation's statistics
        network.cascade(canvas + 0.3 * torch.rand(4, *canvas.shape[1:]))
    with torch.no_grad():
        for stage in network.cascade.stages:
            stage.head.last.weight *= 3  # so that an untrained cascade moves the points well
        fits = network.eval().cascade(canvas)
        logits = network.expression(fits.features)[0].numpy()

    fit = PatchFitter(network.stored()).follow(image, place)
    expected = fits.shapes[-1, 0].numpy() @ [1, 1j]
    assert np.abs(expected - mean).mean() > 0.3
    assert (fit.points - place.centre) / place.step == pytest.approx(expected, abs=0.06)
    assert fit.confidence == pytest.approx(fits.scores[-1].sigmoid().item(), abs=0.01)
    assert fit.readings[:52] / 512 == pytest.approx(logits, abs=0.02)


@pytest.mark.parametrize(("level", "size", "margin"), [(0, (20, 24), 0), (0, (10, 10), 0), (1, (30, 30), 6)])
def test_a_window_is_the_canvas_around_its_centre_with_mean_and_contrast_removed(torch, level, size, margin):
    from facewire_train.standard_model.canvases import Canvases, Windows
    from facewire_train.standard_model.scenes import toned

    torch.manual_seed(0)
    picture, centres = torch.rand(1, 1, cascade.CANVAS_SIDE, cascade.CANVAS_SIDE), torch.rand(1, 2, 2) * 40 - 20
    windows = Canvases(picture).cut(Windows([[0], [1]], level, size, 1, margin=margin, flipped=[1]), centres)[0].numpy()

    seen = (toned(torch.nn.functional.avg_pool2d(picture, 2)) if level else picture)[0, 0].numpy()
    for window, centre in zip((windows[0], windows[1, :, ::-1]), centres[0], strict=True):
        expected = cv2.getRectSubPix(seen, size[::-1], (centre / 2**level + (len(seen) - 1) / 2).tolist())
        middle = expected[margin : size[0] - margin, margin : size[1] - margin]
        expected = (expected - middle.mean()) / np.hypot(middle.std(), CONTRAST_FLOOR)
        assert window == pytest.approx(expected.clip(-4, 4), abs=0.01)


def test_a_stored_fitter_is_taken_up_again_as_it_was(torch):
    from facewire_train.standard_model.fitter_plan import FitterNet
    from facewire_train.standard_model.layers import adopt_statistics

    stored = read_model(shipped_path(SHIPPED_MODEL))["fitter"] | {"sharpening": 0}
    fitter, image = PatchFitter(stored), image_of(drawn()[0])
    place = fitter.place_of((drawn()[1] @ [1, 1j]).astype(np.complex64))
    canvas = torch.from_numpy(fitter.cut(image, place, cascade.CANVAS_SIDE)).view(1, 1, cascade.CANVAS_SIDE, -1)
    network = FitterNet(torch.tensor(stored["mean_shape"])).cascade
    network.restore(stored)
    adopt_statistics(network, lambda: network(canvas + 0.3 * torch.rand(8, *canvas.shape[1:])))
    with torch.no_grad():
        points = network(canvas).shapes[-1, 0].numpy() @ [1, 1j]
    assert (fitter.follow(image, place).points - place.centre) / place.step == pytest.approx(points, abs=0.1)


@pytest.mark.parametrize("side", [40, 80])
def test_pictures_are_sampled_between_pixels_and_reflected_past_their_edges(torch, side):
    from facewire_train.standard_model.random_draws import sample

    torch.manual_seed(0)
    pictures, grid = torch.randint(256, (3, 2, 40, 40), dtype=torch.uint8), torch.rand(3, 7, 9, 2) * 3 - 1.5
    expected = torch.nn.functional.grid_sample(pictures.float(), grid, padding_mode="reflection", align_corners=False)
    places = torch.view_as_complex((grid + 1) * side / 2 - 0.5)[:, None]
    assert sample(pictures, places, side).numpy() == pytest.approx(expected.numpy(), abs=0.01)


def test_a_scene_s_labels_follow_its_picture_and_only_hard_scenes_are_covered(torch):
    from facewire_train.standard_model.random_draws import RandomDraws, pixel_places, sample
    from facewire_train.standard_model.scenes import compose

    torch.manual_seed(0)
    draws, mean = RandomDraws(40, torch.device("cpu")), torch.from_numpy(load_models(None)[0].fitter.mean_shape)
    places, marked = (mean * 1.75 + (80 + 80j)).expand(draws.count, -1), [30, 36, 54]
    is_dot = (pixel_places(160, draws.device)[..., None] - places[0, marked]).abs().amin(-1) < 4
    pictures = (40 + 160 * is_dot).byte().expand(draws.count, 1, -1, -1)
    errors = draws.in_disc(0.1), draws.in_disc(0.3)
    easy, hard = (compose(pictures, places, mean, pictures // 4, *errors, draws.uniform(n, n)) for n in (0, 1))

    seen = sample(easy.canvases, easy.points[:, None, None] + (cascade.CANVAS_SIDE - 1) / 2 * (1 + 1j))[:, 0, 0]
    assert (seen[:, marked] > 1.5 * seen.median(1, keepdim=True).values).float().mean() > 0.95
    assert not easy.covered.any()
    assert 0.2 < (hard.covered.amax(1) > 0.5).float().mean() < 0.6


def test_training_learns_and_a_resumed_run_ends_where_an_unbroken_one_does(torch, tmp_path):
    from facewire_train.standard_model.layers import Chain
    from facewire_train.standard_model.optimise import Job, optimise

    def train(checkpoints, stop_after=None):
        torch.manual_seed(1)
        network, losses = Chain(4, units=[16], outputs=1), []

        def loss():
            if len(losses) == stop_after:
                raise KeyboardInterrupt
            inputs = torch.randn(64, 4)
            losses.append((network(inputs) - inputs[:, :1].abs()).square().mean())
            return losses[-1]

        optimise(Job("test", 150, 50, checkpoints=checkpoints, rate=0.03), network, loss)
        return network.state_dict(), losses

    unbroken, losses = train(None)
    assert losses[-1] < 0.1 * losses[0]
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, stop_after=120)
    resumed, losses = train(tmp_path)
    assert len(losses) < 60
    assert all(torch.equal(resumed[key], unbroken[key]) for key in unbroken)


def test_the_command_makes_a_model_that_loads(torch, shared_data, tmp_path):
    output = tmp_path / "new.fwm"
    done = facewire(
        "train",
        "models",
        "--data",
        shared_data,
        "-o",
        output,
        "--checkpoints",
        tmp_path,
        "--effort",
        "0.0001",
    )
    assert done.returncode == 0, done.stderr
    assert "fitter" in done.stderr and "100%" in done.stderr
    assert Tracker(model=output).process(drawn()[0], 0).model == "facewire-70"
