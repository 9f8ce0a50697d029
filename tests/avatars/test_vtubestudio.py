"""VTube Studio's plugin API, against a stand-in."""

import pytest
from pytest import approx

from tests.avatars.scenes import face, result
from tests.avatars.vtubestudio import VTubeStudio
from tests.conftest import is_private
from tests.daemon import wait_for
from tracker.outputs.senders import Senders
from tracker.outputs.settings import OutputSettings
from tracker.outputs.vtubestudio import connection
from tracker.scheme import EXPRESSION_NAMES


@pytest.fixture(autouse=True)
def _private_and_quick(state_home, monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.01)


def sending_to(studio):
    return Senders([studio.target], OutputSettings(ease_seconds=0))


def delivered(senders, studio, *faces):
    """Of two further frames, the second cannot have been on its way already."""
    count = len(studio.frames)
    wait_for(lambda: senders.send(result(*faces)) or len(studio.frames) > count + 1)
    return studio.frames[-1]


def await_trouble(senders, words):
    wait_for(lambda: senders.send(result()) or words in (senders.report()[0]["trouble"] or ""))


def test_standard_parameters_and_the_52_weights_arrive():
    weights = {name: (index + 1) / 100 for index, name in enumerate(EXPRESSION_NAMES)}
    with VTubeStudio() as studio, sending_to(studio) as senders:
        frame = delivered(senders, studio, face(**weights))
        assert [frame[f"Facewire{name[0].upper()}{name[1:]}"] for name in weights] == list(weights.values())
        smile = {"mouthSmileLeft": 1, "mouthSmileRight": 1}
        frame = delivered(senders, studio, face(yaw=20, pitch=10, roll=5, x=0.03, eyeBlinkLeft=1, **smile))
        keys = ["FaceAngleX", "FaceAngleY", "FaceAngleZ", "FacePositionX", "EyeOpenLeft", "EyeOpenRight", "MouthSmile"]
        assert [frame[key] for key in keys] == approx([20, -10, -5, 3, 0, 0.6, 1])
        speaking = delivered(senders, studio, face(aa=0.5, ou=0.25, jawOpen=0.33, eyeWideRight=1, gaze=(35, 7)))
        assert [speaking[key] for key in ("VoiceA", "VoiceU", "VoiceO")] == [0.5, 0.25, 0]
        # The program's own sample model, Akari, multiplies the mouth by 2.3 and the eyes by 1.55, and reverses their X.
        assert [2.3 * speaking["MouthOpen"], 1.55 * speaking["EyeOpenLeft"]] == approx([1, 1], abs=0.1)
        assert [speaking[key] for key in ("EyeOpenRight", "EyeRightX", "EyeRightY")] == approx([1, -1, -0.2])
        rest = delivered(senders, studio)
        assert (frame["faceFound"], rest["faceFound"], rest["MouthSmile"], rest["Brows"]) == (True, False, 0.5, 0.5)
        assert senders.report()[0]["flowing"]


def test_it_asks_once_keeps_the_token_private_and_reconnects(tmp_path, caplog):
    studio = VTubeStudio()
    studio.answered.clear()
    with caplog.at_level("INFO"), sending_to(studio) as senders:
        await_trouble(senders, "turn on its plugin API")
        with studio:
            await_trouble(senders, "asking you to allow")
            studio.answered.set()
            delivered(senders, studio)
        await_trouble(senders, "does not answer")
        with studio:
            delivered(senders, studio)
            said = str(senders.report())
    with studio, sending_to(studio) as senders:
        delivered(senders, studio)
    [(*_, token)], [saved] = studio.tokens, tmp_path.rglob("*.token")
    assert (studio.questions, is_private(saved)) == (1, True)
    assert token not in said + caplog.text


def test_a_revoked_token_is_replaced_and_a_refusal_is_respected():
    with VTubeStudio() as studio, sending_to(studio) as senders:
        delivered(senders, studio)
        studio.custom.clear()
        studio.tokens.clear()
        delivered(senders, studio)
        assert (studio.questions, len(studio.custom)) == (2, 52)
        studio.allows = False
        studio.tokens.clear()
        await_trouble(senders, "was not allowed in")
        with pytest.raises(AssertionError, match="gave up"):
            wait_for(lambda: studio.questions > 3, 0.2)


def test_an_older_release_and_a_rival_plugin():
    with VTubeStudio() as studio:
        studio.standard.remove("MouthX")
        with sending_to(studio) as senders:
            assert "MouthX" not in delivered(senders, studio)
            studio.taken = True
            await_trouble(senders, "another of its plugins")
            studio.taken = False
            delivered(senders, studio)
            assert senders.report()[0]["trouble"] is None
