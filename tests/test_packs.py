"""Installing and verifying packs, and the check against reference scores."""

import fcntl
import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import save_file
from tiny_packs import install_tiny_pack, write_manifest, write_tiny_pack

from realstop.errors import RealStopError
from realstop.stop import Stop
from realstop_pack.rehash import SHIPPED, rehash
from realstop_server import manifest, packs
from realstop_server.backends import cpu
from realstop_server.installed import is_installed, verify_pack
from realstop_server.manifest import SHIPPED_MANIFEST, pinned_pack
from realstop_server.model import load_model
from realstop_server.packs import install_pack

ROW = {"request": "Add the flag.", "reply": "Shall I add it?"}


@pytest.fixture
def source(tmp_path):
    write_tiny_pack(tmp_path / "source")
    return tmp_path / "source"


def install(source):
    return install_pack("evidence", source, write_manifest(source, "evidence"))


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[-1] ^= 1
    path.write_bytes(data)


def test_a_changed_cut_or_missing_file_is_named_and_setup_repairs_it(source):
    folder = install(source).folder
    paths = sorted(folder.iterdir())
    assert len(paths) == 8
    for path in paths:
        good = path.read_bytes()
        for damage in (flip_a_byte, lambda path: path.write_bytes(b"{"), lambda path: path.unlink()):
            damage(path)
            with pytest.raises(RealStopError, match=f"/{path.name}.*realstop setup"):
                load_model("evidence")
            path.write_bytes(good)
    flip_a_byte(folder / "model.safetensors")
    assert install(source).digest == load_model("evidence").digest


def test_the_owners_manifest_is_remembered_without_its_folder(source):
    digest = install(source).digest
    shutil.rmtree(source)
    assert load_model("evidence").digest == digest
    assert install_tiny_pack("evidence", seed=1).digest != digest


def test_a_folder_is_held_to_our_hashes_unless_the_owner_names_others(tmp_path):
    write_tiny_pack(tmp_path / "source", "decisiontune")
    with pytest.raises(RealStopError, match=r"source/thresholds\.json has \d+ bytes, not 389"):
        install_pack("decisiontune", tmp_path / "source")
    assert not is_installed("decisiontune")


def test_an_unpinned_adapter_is_never_merged(tmp_path, source):
    (source / "adapter.safetensors").rename(tmp_path / "adapter.safetensors")
    folder = install(source).folder
    before = load_model("evidence").read(Stop(**ROW)).vector
    shutil.copy(tmp_path / "adapter.safetensors", folder)
    np.testing.assert_array_equal(load_model("evidence").read(Stop(**ROW)).vector, before)


def test_a_pack_from_another_version_asks_for_setup_which_needs_no_download(source, tmp_path, monkeypatch):
    hashes, shipped = source / "hashes.json", tmp_path / "shipped"
    shipped.mkdir()
    for name in SHIPPED:
        (source / name).rename(shipped / name)
    monkeypatch.setattr(manifest, "SHIPPED_MANIFEST", hashes)
    monkeypatch.setattr(packs, "SHIPPED_FILES", shipped)
    assert rehash(shipped, hashes) == install_pack("evidence", source).digest

    edit_json(shipped / "thresholds.json", hard=0.5)
    rehash(shipped, hashes)
    with pytest.raises(RealStopError, match=r"another RealStop version.*run `realstop setup"):
        load_model("evidence")
    install_pack("evidence")
    assert load_model("evidence").thresholds(False)["hard"] == 0.5


def test_hashes_json_pins_the_files_that_ship():
    shipped = {name: file for name, file in pinned_pack("evidence").files.items() if file.shipped}
    mismatches = {name: file.mismatch(packs.SHIPPED_FILES / name) for name, file in shipped.items()}
    assert mismatches == dict.fromkeys(SHIPPED), "run `python -m model_pack.rehash`"
    assert SHIPPED_MANIFEST.read_bytes() == (packs.SHIPPED_FILES.parent / "hashes.json").read_bytes()


ONE_TENSOR = {"encoder.layer.1.output.dense.lora_a": np.zeros((2, 32), np.float32)}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda at: (at / "head.safetensors").unlink(), "lists no head.safetensors"),
        (lambda at: (at / "model.safetensors").write_text("<html>"), "model.safetensors is not a readable"),
        (lambda at: (at / "tokenizer.json").write_text("{}"), "tokenizer.json is not a tokenizer"),
        (lambda at: (at / "pack.json").write_text("[]"), "pack.json: Input should be an object"),
        (lambda at: save_file(ONE_TENSOR, at / "adapter.safetensors"), "adapter.safetensors: .*lora_a"),
        (lambda at: save_file({"out": np.zeros(1, np.int8)}, at / "head.safetensors"), "'out' is I8"),
        (lambda at: save_file(ONE_TENSOR, at / "head.safetensors"), "head.safetensors has no"),
        (
            lambda at: edit_json(at / "config.json", intermediate_size=8),
            "model.safetensors has no encoder.layer.0",
        ),
        (lambda at: edit_json(at / "pack.json", layers=9), "pack.json keeps 9 layers"),
        (lambda at: edit_json(at / "pack.json", format_version=4), "pack.json: format_version"),
        (lambda at: edit_json(at / "pack.json", format_version=2), "pack.json: .*make the pack again"),
        (lambda at: edit_json(at / "pack.json", references=[{"row": {}, "raw": 1}]), "references.0.row"),
        (lambda at: edit_json(at / "thresholds.json", hard=60), "thresholds.json: hard"),
    ],
)
def test_a_faulty_pack_is_named_and_leaves_the_old_one_in_use(source, damage, message):
    digest = install(source).digest
    damage(source)
    with pytest.raises(RealStopError, match=message):
        install(source)
    assert verify_pack("evidence").digest == digest


def test_a_manifest_may_be_saved_by_windows_tools(source):
    plain = pinned_pack("evidence", source / "hashes.json")
    text = (source / "hashes.json").read_text().replace("\n", "\r\n")
    for file in plain.files.values():
        text = text.replace(file.sha256, file.sha256.upper())
    (source / "hashes.json").write_text(text, "utf-8-sig", newline="")
    assert pinned_pack("evidence", source / "hashes.json") == plain


def test_bad_arguments_name_their_cause(source):
    hashes = source / "hashes.json"
    with pytest.raises(RealStopError, match="no pack named 'other', only: evidence, decisiontune"):
        install_pack("other")
    with pytest.raises(RealStopError, match="not a pack's name"):
        install_pack("../evidence", source, hashes)
    with pytest.raises(RealStopError, match="absent is not a folder"):
        install_pack("evidence", source / "absent", hashes)
    with pytest.raises(RealStopError, match=r"cannot read .*absent"):
        install_pack("evidence", source, source / "absent")
    with pytest.raises(RealStopError, match="--pack-dir"):
        install_pack("evidence", hashes=hashes)
    hashes.write_text(hashes.read_text().replace("config.json", "../config.json"))
    with pytest.raises(RealStopError, match=r"files\.\.\./config"):
        install_pack("evidence", source, hashes)


def test_two_installs_at_once_do_not_mix(source):
    folder = install(source).folder
    with folder.with_name(".evidence.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(RealStopError, match="another process"):
            install(source)


def break_precisions(monkeypatch, broken, fault):
    build = cpu.build_encoder

    def build_faulty(weights, precision):
        encode = build(weights, "fp32")
        return (lambda ids: encode(ids) * np.float32(fault)) if precision in broken else encode

    monkeypatch.setattr(cpu, "precisions", lambda: ("bf16", "fp32"))
    monkeypatch.setattr(cpu, "build_encoder", build_faulty)


@pytest.mark.parametrize(("fault", "precision"), [(1, "bf16"), (-1, "fp32"), (np.nan, "fp32")])
def test_half_precision_is_used_only_if_it_gives_the_reference_scores(monkeypatch, fault, precision):
    install_tiny_pack("decisiontune")
    break_precisions(monkeypatch, {"bf16"}, fault)
    assert load_model("decisiontune", "cpu").precision == precision


def test_a_back_end_that_strays_in_full_precision_is_refused(monkeypatch):
    install_tiny_pack("decisiontune")
    break_precisions(monkeypatch, {"bf16", "fp32"}, -1)
    with pytest.raises(RealStopError, match="even in fp32"):
        load_model("decisiontune", "cpu")


def test_a_pack_is_held_to_the_references_that_it_ships(source):
    [reference, _] = install(source).record.references
    edit_json(source / "pack.json", references=[reference.model_dump()])
    assert install(source).record.references == ()
    edit_json(source / "pack.json", references=[{"row": reference.row, "raw": (reference.raw + 0.5) % 1}])
    with pytest.raises(RealStopError, match=r"pack\.json.*even in fp32"):
        install(source)
