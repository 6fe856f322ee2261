"""Bundles: reproducible, readable by other tools, and rejected when anything about them is wrong."""

import hashlib
import io
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import zipfile

import bagit
import pytest
from google.protobuf.json_format import ParseDict
from in_toto_attestation.predicates.test_result.v0 import test_result_pb2
from in_toto_attestation.v1 import statement, statement_pb2

from hookproof.evidence import bag
from hookproof.evidence.bundle import open_bundle
from hookproof.reports.markdown import markdown_report
from hookproof.reports.verified import what_was_judged
from hookproof.util.errors import HookproofError

SELECTION = ("--set", "38", "--set", "launch", "--mode", "normal")
SMALL = ("--set", "24", "--mode", "normal")


@pytest.fixture(scope="module")
def good(hookproof, tmp_path_factory):
    path = tmp_path_factory.mktemp("evidence") / "good.zip"
    ran = hookproof("conform", *SELECTION, "--evidence", path)
    assert ran.returncode == 0
    assert hashlib.sha256(path.read_bytes()).hexdigest() in ran.stdout
    return path


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def forged(path, original, edit):
    """Edit the payload, then make every hash right again."""
    payload = bag.unpack(original.read_bytes(), original)
    edit(payload)
    path.write_bytes(bag.pack(payload))
    return path


def swap(name, old, new):
    def edit(payload):
        assert old in payload[name]
        payload[name] = payload[name].replace(old, new, 1)

    return edit


def test_the_bundle_does_not_depend_on_folder_clock_umask_or_workers(good, repository, tmp_path):
    checkout = tmp_path / "another checkout"
    for folder in ("conformance/hookproof", "reference"):
        shutil.copytree(repository / folder, checkout / folder, copy_function=shutil.copyfile)
    subprocess.run(
        [sys.executable, "-m", "hookproof", "conform", *SELECTION, "-j", "5", "--evidence", "e.zip"],
        cwd=checkout / "conformance",
        env={"PATH": os.environ["PATH"], "TZ": "Pacific/Chatham", "TMPDIR": str(tmp_path), "LC_ALL": "C"},
        umask=0o077,
        check=True,
    )
    assert entries(checkout / "conformance/e.zip") == entries(good)
    assert (checkout / "conformance/e.zip").read_bytes() == good.read_bytes()


def test_other_tools_read_it(good, tmp_path):
    shutil.unpack_archive(good, tmp_path)
    bagit.Bag(str(tmp_path)).validate()
    subprocess.run(
        ["sha256sum", "--quiet", "-c", "manifest-sha256.txt", "tagmanifest-sha256.txt"],
        cwd=tmp_path,
        check=True,
    )
    written = json.loads((tmp_path / "data/statement.json").read_text())
    statement.Statement.copy_from_pb(ParseDict(written, statement_pb2.Statement())).validate()
    assert len(ParseDict(written["predicate"], test_result_pb2.TestResult()).passed_tests) == 38 + 88


def test_verify_says_what_was_proven(hookproof, good, repository):
    ran = hookproof("verify", good)
    source = hashlib.sha256((repository / "reference/format_json.py").read_bytes()).hexdigest()
    assert ran.returncode == 0
    for part in (f"{source}  implementation/format_json.py", "38/38", "88/88", "own shells", "VERIFIED"):
        assert part in ran.stdout


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (swap("data/implementation/format_json.py", b"import", b"imp0rt"), "format_json.py was changed"),
        (swap("bag-info.txt", b"Oxum: ", b"Oxum: 1"), "bag-info.txt was changed"),
        (lambda files: files.pop("data/results.jsonl"), "data/results.jsonl is missing"),
        (lambda files: files.pop("manifest-sha256.txt"), "manifest-sha256.txt is missing"),
        (lambda files: files.update({"data/more": b""}), "data/more is extra"),
        (lambda files: files.update({"more": b""}), "more is extra"),
        (lambda files: files.update({"../\x1b[2Jout": b""}), "../\\x1b[2Jout is no safe name"),
        (lambda files: None, "packed again"),
    ],
)
def test_a_changed_bundle_is_rejected(hookproof, good, tmp_path, edit, cause):
    files = entries(good)
    edit(files)
    ran = hookproof("verify", zipped(tmp_path / "bad.zip", files))
    assert ran.returncode == 1
    assert cause in ran.stdout


def drop_a_case(payload):
    lines = payload["results.jsonl"].splitlines(keepends=True)
    gone = json.loads(lines[0])["id"]
    payload["results.jsonl"] = b"".join(lines[1:]).replace(b'"passed":126', b'"passed":125')
    written = json.loads(payload["statement.json"])
    written["predicate"]["passedTests"].remove(gone)
    payload["statement.json"] = json.dumps(written).encode()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (swap("results.jsonl", b'"passed":126', b'"passed":127'), "summary"),
        (swap("implementation/format_json.py", b"import", b"imp0rt"), "statement.json does not follow"),
        (swap("launch-records.jsonl", b'"reached":true', b'"reached":false'), "do not bear out"),
        (swap("run.json", b'"formatter/hard-link",', b""), "does not list the cases"),
        (swap("run.json", b'"mode": "normal"', b'"mode": "optimized"'), "incomplete"),
        (swap("run.json", b"{", b"["), "cannot be read"),
        (drop_a_case, "lacks 1 case"),
    ],
)
def test_right_hashes_do_not_save_a_bundle_at_odds_with_itself(hookproof, good, tmp_path, edit, cause):
    ran = hookproof("verify", forged(tmp_path / "bad.zip", good, edit))
    assert ran.returncode == 1
    assert cause in ran.stdout


def test_no_flipped_byte_and_no_cut_goes_unnoticed():
    data, chance = bag.pack({"run.json": b"{}", "a/b": b"text"}), random.Random(1)
    damaged = [data[:end] for end in range(len(data))] + [data + b"\0", b"\0" + data]
    damaged += [
        data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :] for at in range(len(data))
    ]
    for one in damaged:
        with pytest.raises((bag.DamagedError, HookproofError)):
            bag.unpack(one, "bundle")


def test_a_cut_off_bundle_exits_1_and_a_file_that_is_none_exits_2(hookproof, good, tmp_path):
    (tmp_path / "cut.zip").write_bytes(good.read_bytes()[:50_000])
    (tmp_path / "text.zip").write_text("hello")
    zipped(tmp_path / "other.zip", {"a.txt": b"a"})
    os.mkfifo(tmp_path / "fifo.zip")
    names = ("cut", "text", "other", "fifo", "absent")
    assert [hookproof("verify", tmp_path / f"{name}.zip").returncode for name in names] == [1, 2, 2, 2, 2]


def test_a_zip_bomb_is_refused_unread(hookproof, tmp_path):
    data = bytearray(zipped(io.BytesIO(), {"data/run.json": b"0" * 1000}).getvalue())
    size_at = data.index(b"PK\1\2") + 24
    data[size_at : size_at + 4] = (4_000_000_000).to_bytes(4, "little")
    (tmp_path / "bomb.zip").write_bytes(data)
    ran = hookproof("verify", tmp_path / "bomb.zip")
    assert ran.returncode == 1
    assert "claims more than" in ran.stdout


@pytest.mark.parametrize(("flags", "cause"), [((), "records a failure"), (("-x",), "incomplete")])
def test_a_failing_run_gives_an_honest_bundle(hookproof, write, tmp_path, flags, cause):
    hook, bundle = write({"format_json.sh": "exit 0"}) / "format_json.sh", tmp_path / "e.zip"
    assert hookproof("conform", hook, *SMALL, *flags, "--evidence", bundle).returncode == 1
    ran = hookproof("verify", bundle)
    assert ran.returncode == 1
    assert cause in ran.stdout
    assert json.loads(entries(bundle)["data/statement.json"])["predicate"]["result"] == "FAILED"


def test_a_full_disk_leaves_the_old_bundle_whole(hookproof, good, tmp_path):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    bundle = tmp_path / "e.zip"
    old = good.read_bytes()
    bundle.write_bytes(old)
    ran = hookproof("conform", *SMALL, "-k", "hard-link", "--evidence", bundle, preexec_fn=fill_the_disk)
    assert ran.returncode == 2
    assert "e.zip: cannot write" in ran.stderr
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("e.zip", old)]


def test_a_signature_is_detached_and_names_its_signer(hookproof, good, tmp_path):
    for name in ("ours", "theirs"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
        (tmp_path / f"{name}.allowed").write_text(
            f"{name}@example.org {(tmp_path / f'{name}.pub').read_text()}"
        )
    signed, plain = tmp_path / "signed.zip", tmp_path / "plain.zip"
    hookproof("conform", *SMALL, "-k", "hard-link", "--evidence", signed, "--sign", tmp_path / "ours")
    hookproof("conform", *SMALL, "-k", "hard-link", "--evidence", plain)
    assert signed.read_bytes() == plain.read_bytes()

    def verify(bundle, signers):
        return hookproof("verify", bundle, "--signers", tmp_path / f"{signers}.allowed")

    accepted = verify(signed, "ours")
    assert (accepted.returncode, "signed by ours@example.org" in accepted.stdout) == (0, True)
    assert "only --signers checks" in hookproof("verify", signed).stdout
    assert "signed by ours@" in hookproof("report", signed, "--signers", tmp_path / "ours.allowed").stdout
    assert verify(signed, "theirs").returncode == verify(plain, "ours").returncode == 1
    bare_key = (tmp_path / "ours.allowed").read_text().partition(" ")[2]
    (tmp_path / "nameless.allowed").write_text(bare_key)
    assert verify(signed, "nameless").returncode == 2
    shutil.copy(good, signed)
    assert "not a signature of this bundle" in verify(signed, "ours").stdout


def test_a_rerun_bears_out_true_results_and_exposes_false_ones(
    hookproof, engine, repository, write, tmp_path
):
    source = (repository / "reference/format_json.py").read_bytes()
    hook, true = write({"format_json.py": source}) / "format_json.py", tmp_path / "true.zip"
    hookproof("conform", hook, *SMALL, "--evidence", true)

    def put_in_a_cheat(payload):
        payload["implementation/format_json.py"] = b"pass"
        swap("statement.json", bag.digest(source).encode(), bag.digest(b"pass").encode())(payload)

    false = forged(tmp_path / "false.zip", true, put_in_a_cheat)
    assert hookproof("verify", false).returncode == hookproof("verify", true, "--rerun").returncode == 0
    exposed = hookproof("verify", false, "--rerun")
    assert exposed.returncode == 1
    assert "recorded as pass, but the rerun gave fail" in exposed.stdout


@pytest.mark.parametrize("command", ["conform", "test"])
def test_a_key_without_a_bundle_is_bad_usage(hookproof, write, command):
    ran = hookproof(command, "--sign", write({"key": ""}) / "key")
    assert (ran.returncode, "--sign needs --evidence" in ran.stderr) == (2, True)


def with_one_value_changed(value, chance):
    if value and isinstance(value, dict | list) and chance.random() < 0.9:
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = with_one_value_changed(value[key], chance)
        return value
    return chance.choice([None, True, 0, -1, "", "a/b", "gate", "pass", "fail", "\n", [], ["x"], {}])


@pytest.mark.parametrize("name", ["conform.zip", "test.zip"])
def test_no_edit_with_right_hashes_crashes_a_reader(repository, tmp_path, name):
    original = repository / "conformance/tests/stored/2" / name
    payload, chance = bag.unpack(original.read_bytes(), original), random.Random(1)
    outcomes = set()
    for _ in range(150):
        file = chance.choice([file for file in payload if ".json" in file])
        lines = payload[file].splitlines() if file.endswith(".jsonl") else [payload[file]]
        edited = with_one_value_changed([json.loads(line) for line in lines], chance)
        data = "\n".join(map(json.dumps, edited if isinstance(edited, list) else [edited])).encode()
        (tmp_path / "e.zip").write_bytes(bag.pack(payload | {file: data}))
        try:
            verdict = open_bundle(tmp_path / "e.zip").verdict
        except (bag.DamagedError, HookproofError):
            outcomes.add("damaged")
            continue
        assert verdict.sha256 in what_was_judged(verdict)
        assert verdict.sha256 in markdown_report([verdict])
        outcomes.add(verdict.tone)
    assert outcomes == {"damaged", "fail", "warn"}
