"""`install` runs the install commands of docs/service.md. `check` runs its others, and tries both units on `vivid`."""

import json
import re
import shutil
import subprocess
import sys
import textwrap
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

PATIENCE_S = 120
CAMERA = "/dev/v4l/by-path/platform-vivid.0-video-index0"
DRIVER = Path("/sys/bus/platform/drivers/vivid")
FACEWIRE = "/opt/facewire/bin/facewire"
INSTALLING = re.compile(r"^(.*\\\n)?.*uv tool install.*\n", re.MULTILINE)
MANUAL = Path("docs/service.md").read_text()


def shell(script, user="root"):
    command = ["runuser", "--user", user, "--", "bash", "-ec", f"export XDG_RUNTIME_DIR=/run/user/$UID\n{script}"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)
    return value


def ask(command, endpoint="tcp://127.0.0.1:5571", **fields):
    from tracker.net.client import send_command

    return send_command(endpoint, {"command": command, **fields}, PATIENCE_S)


def await_frames(endpoint="tcp://127.0.0.1:5570", **keys):
    """Return the run that publishes new pictures from the camera."""
    from tracker import subscribe

    deadline, numbers = time.monotonic() + PATIENCE_S, set()
    for result in subscribe(endpoint, PATIENCE_S, **keys):
        assert time.monotonic() < deadline, result
        if result.state == "searching":
            assert tuple(result.size) == (640, 480)
            numbers.add(result.frame)
        if len(numbers) == 5:
            return result.run
    raise AssertionError("the stream ended")


def await_trouble(words):
    wait_for(lambda: (status := ask("status"))["state"] == "no_source" and words in (status["trouble"] or ""))


class Unit:
    def __init__(self, name, heading, user, config, kernels, profiles):
        self.name, self.user = name, user
        self.config, self.kernels, self.profiles = Path(config), Path(kernels), Path(profiles)
        self._scope = "" if user == "root" else "--user"
        self.documented = textwrap.dedent(re.search(rf"## {heading}.*?\n\n((    [^\n]*\n)+)", MANUAL, re.DOTALL)[1])

    def control(self, verb):
        return shell(f"systemctl {self._scope} {verb} {self.name}", self.user).strip()

    def __getitem__(self, name):
        return self.control(f"show --value --property {name}")

    def journal(self):
        field = "--unit" if self.user == "root" else "USER_UNIT=facewire.service + _SYSTEMD_USER_UNIT=facewire.service"
        return shell(f"journalctl --sync; journalctl --output cat {field} {self.name if self.user == 'root' else ''}")


SYSTEM = Unit(
    *("facewire@desk", "For the system", "root", "/etc/facewire/desk.toml"),
    *("/var/cache/private/facewire-desk/facewire", "/var/lib/facewire-desk/facewire/profiles"),
)
SESSION = Unit(
    *("facewire", "For your own session", "anna", "/home/anna/.config/facewire/config.toml"),
    *("/home/anna/.cache/facewire/kernels", "/home/anna/.local/state/facewire/profiles"),
)


def starts_without_a_camera_and_compiles_what_is_missing(unit):
    shutil.copytree("/kernels/facewire", unit.kernels)
    # systemd hands a folder to a throwaway user only if it is not that user's already, so root's will do.
    shell(f"chmod 700 /var/cache/private || true; chown -R {unit.user} {unit.kernels.parents[1]}")
    newest = max(unit.kernels.iterdir(), key=lambda folder: folder.stat().st_mtime)
    missing = min(newest.glob("*.kernel"), key=lambda path: path.stat().st_size)
    missing.unlink()
    commands = re.sub(r"journalctl .*", "", INSTALLING.sub("", unit.documented))
    shell(re.sub(r'/dev/v4l/[^"]*', CAMERA, commands), unit.user)
    assert (unit["ActiveState"], unit["UnitFileState"]) == ("active", "enabled")
    assert missing.exists()
    await_trouble("is missing")


def takes_up_a_camera_that_comes_later(unit):
    shell("modprobe vivid node_types=0x1 num_inputs=1 input_types=0")
    await_frames()
    assert "granted YUYV 640x480" in unit.journal()
    assert CAMERA in shell(f"{FACEWIRE} cameras", unit.user)


def follows_an_unplugged_camera(unit):
    run = await_frames()
    (DRIVER / "unbind").write_text("vivid.0")
    await_trouble("is missing")
    time.sleep(12)  # longer than the watchdog waits
    (DRIVER / "bind").write_text("vivid.0")
    assert await_frames() == run
    assert unit["NRestarts"] == "0"


def is_restarted_by_the_watchdog_and_keeps_its_profile(unit):
    ask("set", settings={"smoothing": 2})
    assert list(unit.profiles.glob("*.settings"))
    run = await_frames()
    unit.control("kill --signal STOP")
    wait_for(lambda: unit["NRestarts"] == "1")
    assert "Watchdog timeout" in unit.journal()
    assert await_frames() != run
    assert ask("status")["settings"]["smoothing"] == 2


def stops_cleanly_and_waits_for_a_busy_camera(unit):
    unit.control("stop")
    assert (unit["Result"], unit["ExecMainStatus"]) == ("success", "0")
    command = ["v4l2-ctl", "--device", CAMERA, "--stream-mmap"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as other_program:
        try:
            assert other_program.stderr.read(1) == b"<"  # its first frame
            unit.control("start")
            await_trouble("is busy")
        finally:
            other_program.kill()
    await_frames()


def takes_the_documented_overrides(unit):
    """Keys, a socket for the group `video`, the page and metrics, all from inside the sandbox."""
    shell(f"cd /etc/facewire; {FACEWIRE} keygen desk; {FACEWIRE} keygen laptop")
    rows = re.findall(r"^\| (?:A CURVE key|`ipc:).*\| (.*) \|$", MANUAL, re.MULTILINE)
    override = Path(f"/etc/systemd/system/{unit.name}.service.d/override.conf")
    override.parent.mkdir()
    override.write_text("\n".join(["[Service]", *re.findall("`(.*?)`", " ".join(rows))]))
    from tracker.net.keys import public_key

    stream, client = "ipc:///run/facewire-desk/stream", public_key("/etc/facewire/laptop.key").decode()
    unit.config.write_text(
        f'source = "vivid"\npublish = "{stream}"\nmetrics = "127.0.0.1:9570"\n[preview]\naddress = "127.0.0.1:5572"\n'
        f'[curve]\nkey = "desk.key_secret"\nclients = ["{client}"]\n'
    )
    shell("systemctl daemon-reload")
    unit.control("restart")
    await_frames(stream, server_key="/etc/facewire/desk.key", key="/etc/facewire/laptop.key_secret")
    assert json.loads(shell(f"{FACEWIRE} control status --control {stream}-control", SESSION.user))["ok"]
    for address, words in (("9570/metrics", b"facewire_process_resident_memory_bytes"), ("5572/", b"Facewire")):
        assert words in urllib.request.urlopen(f"http://127.0.0.1:{address}", timeout=PATIENCE_S).read()


def gives_up_on_a_bad_setting(unit):
    unit.config.write_text("mirorr = true")
    with suppress(subprocess.CalledProcessError):
        unit.control("--quiet restart")
    time.sleep(3)  # longer than the wait for a restart
    assert (unit["ActiveState"], unit["ExecMainStatus"]) == ("failed", "2")
    assert "mirorr" in unit.journal()
    assert "Traceback" not in unit.journal()


def install():
    (wheel,) = Path.cwd().glob("facewire-*.whl")
    for unit in (SYSTEM, SESSION):
        shell(INSTALLING.search(unit.documented)[0].replace(" .\n", f" --quiet {wheel}"), unit.user)


def check():
    shell(f"loginctl enable-linger {SESSION.user}; systemctl start user@$(id -u {SESSION.user})")
    for unit in (SYSTEM, SESSION):
        steps = [
            starts_without_a_camera_and_compiles_what_is_missing,
            takes_up_a_camera_that_comes_later,
            follows_an_unplugged_camera,
            is_restarted_by_the_watchdog_and_keeps_its_profile,
            stops_cleanly_and_waits_for_a_busy_camera,
            *[takes_the_documented_overrides] * (unit is SYSTEM),
            gives_up_on_a_bad_setting,
        ]
        for step in steps:
            try:
                step(unit)
            except BaseException:
                print(unit.journal())
                raise
            print(unit.name, step.__name__.replace("_", " "))
        shell("modprobe --remove vivid")
    print("both units work")


if __name__ == "__main__":
    {"install": install, "check": check}[sys.argv[1]]()
