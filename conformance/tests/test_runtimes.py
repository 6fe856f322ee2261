"""What the user has installed in their home folder works, though the hook's HOME is a new one."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import settings, snapshot

UV = Path(sys.executable).with_name("uv")


@pytest.fixture
def home(real_folder):
    return real_folder


@pytest.fixture
def fire(hookproof, home, sandbox):
    def run(project, path="", **env):
        before = snapshot(home)
        env = {
            "HOME": str(home),
            "PATH": f"{path}:{Path(sys.base_prefix, 'bin')}:/usr/bin:/bin".lstrip(":"),
            **env,
        }
        ran = hookproof("fire", project, "--prompt", "go", "--format", "json", env=env, under=sandbox.under)
        assert snapshot(home) == before
        return json.loads(ran.stdout)

    return run


def test_a_version_manager_and_a_package_of_pip_user(fire, write, home):
    site = ".local/lib/python{}.{}/site-packages".format(*sys.version_info)
    shim = '#!/bin/sh\nexec "$HOME/.asdf/installs/$(cat "$HOME/.tool-versions")/tool"\n'
    files = {
        "asdf/shims/tool": shim,
        "asdf/installs/7/tool": "#!/bin/sh\necho seven\n",
        ".tool-versions": "7",
    }
    write({**files, f"{site}/mine.py": "print('mine')", ".aws/credentials": ""}, home)
    project = write(settings("tool; python3 -c 'import mine'; ls ~/.aws || echo $ASDF_DATA_DIR none"))
    seen = fire(project, f"{home}/asdf/shims", ASDF_DATA_DIR=f"{home}/asdf")
    assert (seen["model_sees"].split(), seen["refused"]) == (["seven", "mine", "none"], [])


def test_a_script_in_the_home_folder_has_its_neighbours_and_may_log(fire, write, home):
    script = (
        '#!/bin/sh\n. "$(dirname "$0")/lib.sh"\necho seen >> ~/.claude/hooks/log\necho x >> ~/notes.txt\n'
    )
    write({".claude/hooks/a.sh": script, ".claude/hooks/lib.sh": "echo lib", "notes.txt": "mine"}, home)
    seen = fire(write(settings("~/.claude/hooks/a.sh && cat ~/notes.txt")))
    assert (seen["model_sees"].split(), seen["refused"]) == (["lib", "x"], [])


def test_uv_runs_a_script_whose_packages_it_has_or_is_refused(fire, write, home, tmp_path, sandbox):
    with zipfile.ZipFile(tmp_path / "mine-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("mine.py", "print('mine')")
        wheel.writestr("mine-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
        wheel.writestr(
            "mine-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("mine-1.dist-info/RECORD", "")
    script = '# /// script\n# dependencies = ["mine"]\n# ///\nimport mine\n'
    # The index is a closed port of this machine.
    closed = "UV_INDEX_URL=http://127.0.0.1:1/"
    project = write({**settings(f'{closed} {UV} run "$CLAUDE_PROJECT_DIR/hook.py"'), "hook.py": script})
    first_use = [UV, "run", "--no-index", "--find-links", tmp_path, project / "hook.py"]
    subprocess.run(first_use, cwd=project, env={"HOME": str(home), "PATH": os.environ["PATH"]}, check=True)
    seen = fire(project)
    if sandbox.name == "namespaces":
        assert (seen["model_sees"], seen["refused"]) == ("mine", [])
    else:
        assert seen["refused"]
