"""Loading the shipped model, and a user's own model that rides on it."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tracker.errors import BadInput
from tracker.fitter import Fitter, load_fitter
from tracker.model.file import array_of, checking, read_model, shipped_path
from tracker.scheme import POINT_COUNT
from tracker.vision import ispm
from tracker.vision.describe import head
from tracker.vision.describe.rig import load_rig
from tracker.vision.detect.detector import Detector
from tracker.vision.detect.evidence import Evidence
from tracker.vision.detect.looks import Traits
from tracker.vision.detect.verifier import Verifier
from tracker.vision.fit.patch_fitter import PatchFitter
from tracker.vision.fit.readings import READING_COUNT

SHIPPED_MODEL = "facewire-70.fwm"


@dataclass(frozen=True)
class Model:
    """Finds faces, and gives their 70 points, pose and expression."""

    name: str
    detector: Detector
    verifier: Verifier
    fitter: PatchFitter
    evidence: Evidence
    traits: Traits
    head: head.HeadModel
    rig: np.ndarray  # one record of `rig.RIG`
    mirror_signs: np.ndarray  # what a mirror image multiplies ISPM's shape parameters by

    @property
    def edition(self) -> str:
        """Tells apart models that would read the same face differently. The rig is measured with the fitter."""
        return f"{zlib.crc32(self.rig.tobytes()):08x}"


@dataclass(frozen=True)
class OwnModel:
    """Replaces a face's landmarks, unless it has no fitter, and its ISPM parameters."""

    name: str
    fitter: Fitter | None
    shape_model: ispm.ShapeModel

    @property
    def point_count(self) -> int:
        return self.fitter.point_count if self.fitter else POINT_COUNT


def load_models(path: str | Path | None) -> tuple[Model, OwnModel | None]:
    """Read the model at `path`, or the shipped one. A file with a rig takes the shipped model's place."""
    path = shipped_path(SHIPPED_MODEL) if path is None else Path(path)
    stored = read_model(path)
    with checking(path):
        name = stored["name"]
        if not isinstance(name, str):
            raise ValueError("its name is not text")
        if "rig" in stored:
            fitter = PatchFitter(stored["fitter"])
            if fitter.point_count != POINT_COUNT or fitter.reading_count != READING_COUNT:
                raise ValueError("its fitter does not give the standard points and readings")
            signs = array_of(stored["ispm"], "mirror_signs", np.float32, (head.SHAPE_COUNT,))
            head_model = head.load_head(stored["ispm"], stored["head"])
            return Model(
                name,
                Detector(stored["detector"]),
                Verifier(stored["verifier"], fitter),
                fitter,
                Evidence(stored["evidence"]),
                Traits(stored["evidence"]),
                head_model,
                load_rig(stored["rig"]),
                np.sign(signs),
            ), None
        # The first release's `train models` made files with a detector but no rig. They give their points too.
        make_fitter = PatchFitter if "detector" in stored else load_fitter
        own = OwnModel(
            name, make_fitter(stored["fitter"]) if "fitter" in stored else None, ispm.load_ispm(stored["ispm"])
        )
    if (count := own.shape_model.structure.shape[1]) != own.point_count:
        raise BadInput(
            f"model {path} has an ISPM of {count} points but a fitter of {own.point_count}; "
            "train a fitter on the same marks with 'facewire train fitter'"
        )
    return load_models(None)[0], own
