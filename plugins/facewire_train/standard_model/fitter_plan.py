"""The 70-point cascade's windows, and the readers of what its last stage sees."""

from torch import Tensor, nn

from facewire_train.standard_model.canvases import Windows
from facewire_train.standard_model.cascade import CascadeNet, StagePlan, patches, whole_face
from facewire_train.standard_model.layers import Chain
from tracker import scheme
from tracker.model.file import Section

EYE_UNITS = 64

_SHARPENING = 0.4  # chosen on the held-out crops

# fmt: off
_COARSE_POINTS = [
    0, 2, 4, 6, 8, 10, 12, 14, 16, 17, 19, 21, 22, 24, 26, 28, 30, 31, 35, 36, 39, 42, 45, 48, 51, 54, 57, 66,
]
_FINE_POINTS = [
    1, 3, 5, 7, 8, 9, 11, 13, 15, 17, 18, 20, 21, 22, 23, 25, 26, 27, 29, 30, 31, 33, 35, 36, 68, 39, 42, 69, 45,
    48, 50, 52, 54, 56, 58, 62, 66,
]
_LAST_POINTS = [2, 6, 10, 14, 17, 19, 21, 22, 24, 26, 28, 30, 32, 34]
# fmt: on
_EYES = Windows([[36, 39], [42, 45]], 0, (20, 24), EYE_UNITS, [(4, 2, 16), (3, 2, 32), (3, 1, 32)], flipped=[1])
_BROWS = Windows([[19, 21, 36, 39], [22, 24, 42, 45]], 1, (16, 16), 32, [(4, 2, 16), (3, 2, 32)], flipped=[1])
_MOUTH = Windows([[48, 54, 51, 57]], 0, (32, 40), 96, [(4, 2, 16), (3, 2, 32), (3, 2, 32)])
_BRIDGE = Windows(
    [[21, 22, 27, 28]], 0, (20, 16), 32, [(4, 2, 16), (3, 2, 16)]
)  # where frowns and sneers fold the skin
_PLAN = (
    whole_face(scheme.POINT_COUNT),
    StagePlan([patches(_COARSE_POINTS, 1, 10, 16)], step=2.0),
    StagePlan([patches(_FINE_POINTS, 0, 10, 16)], step=1.0),
    StagePlan([_EYES, _BROWS, _MOUTH, patches(_LAST_POINTS, 0, 10, 16), _BRIDGE], step=0.7),
)


class FitterNet(nn.Module):
    """The readers give what `tracker.vision.fit.readings` lays out."""

    def __init__(self, mean_shape: Tensor) -> None:
        super().__init__()
        self.cascade = CascadeNet(mean_shape, _PLAN)
        self.expression = Chain(self.cascade.feature_size, units=[96], outputs=len(scheme.EXPRESSION_NAMES))
        self.eye = Chain(EYE_UNITS, units=[48], outputs=3)
        self.doubt = Chain(self.cascade.feature_size, units=[64], outputs=scheme.POINT_COUNT + 1)

    def stored(self) -> Section:
        everything = 0, self.cascade.feature_size
        spans = (
            (self.expression, *everything),
            (self.eye, 0, EYE_UNITS),
            (self.eye, EYE_UNITS, 2 * EYE_UNITS),
            (self.doubt, *everything),
        )
        readers = [{"network": reader.stored(), "start": start, "stop": stop} for reader, start, stop in spans]
        return self.cascade.stored() | {"readers": readers, "sharpening": _SHARPENING}
