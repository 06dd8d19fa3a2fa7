"""An archive reads as its content does, within limits, and leaves nothing behind."""

import gc
import gzip
import io
import os
import pickle
import shutil
import signal
import stat
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

import boxscore
from boxscore.core import limits
from tests.support.files import HARBOUR, boxes, make, picture, refusal, xml

ROOT = Path(__file__).parents[2]
TRUTH, FOUND = HARBOUR / "coco.json", HARBOUR / "found/results.json"
BOAT = xml(("boat", 1, 1, 9, 9))


@pytest.fixture(autouse=True)
def temporary(here, monkeypatch):
    """The folder into which archives are unpacked."""
    (here / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(here / "temporary"))
    return here / "temporary"


def harbour(*names, into=""):
    paths = [path for name in names for path in [HARBOUR / name, *(HARBOUR / name).rglob("*")]]
    return {f"{into}{p.relative_to(HARBOUR)}": p.read_bytes() for p in paths if p.is_file()}


def zipped(members, name="export.zip", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(name, "w", method) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return name


def tarred(members, name="export.tar"):
    with tarfile.open(name, "w" if name.endswith(".tar") else "w:gz") as archive:
        for member, content in members.items():
            entry = tarfile.TarInfo(member)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return name


def gzipped(content, name):
    Path(name).write_bytes(gzip.compress(content))
    return name


ROBOFLOW_YAML = "train: ../train/images\nval: ../valid/images\nnames: [boat, buoy]\n"
EXPORTS = {
    "cvat": {"annotations.xml": (HARBOUR / "cvat.xml").read_bytes()} | harbour("images"),
    "cvat alone": {"annotations.xml": (HARBOUR / "cvat.xml").read_bytes()},
    "cvat coco": {"annotations/instances_default.json": TRUTH.read_bytes()}
    | harbour("images", into="images/default/"),
    "label studio coco": {"result.json": TRUTH.read_bytes()} | harbour("images"),
    "label studio yolo": {"classes.txt": (HARBOUR / "names.txt").read_bytes(), "notes.json": "{}"}
    | harbour("images", "labels"),
    "roboflow yolo": {"data.yaml": ROBOFLOW_YAML, "README.roboflow.txt": "Exported."}
    | harbour("images", "labels", into="valid/"),
    "finder": harbour("data.yaml", "images", "labels", into="set/") | {"__MACOSX/set/._a": "\0"},
    "windows": {name.replace("/", "\\"): data for name, data in harbour("voc").items()},
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_reads_as_its_labels_do(export):
    assert boxes(zipped(EXPORTS[export])) == boxes(TRUTH)


@pytest.mark.parametrize("name", ["export.tar", "export.tar.gz", "export.TGZ"])
def test_a_tar_file_reads_too(name):
    assert boxes(tarred(harbour("data.yaml", "images", "labels"), name)) == boxes(TRUTH)


@pytest.mark.parametrize("found", ["results.json", "table.csv", "yolo"])
def test_both_sides_score_as_they_do_unpacked(cli, found):
    path = HARBOUR / "found" / found
    packed = [zipped(harbour(f"found/{found}"), "found.zip")]
    packed += [gzipped(path.read_bytes(), f"{found}.gz")] if path.is_file() else []
    truth = gzipped(TRUTH.read_bytes(), "truth.json.gz")
    for detections in packed:
        assert cli("eval", truth, detections).stdout == cli("eval", TRUTH, path).stdout


def test_a_path_can_lead_into_an_archive():
    zipped(harbour("coco.json", "cvat.xml", "voc"))
    assert boxes("export.zip/voc") == boxes(TRUTH)
    assert boxscore.read("export.zip/cvat.xml").source == "export.zip/cvat.xml"
    assert refusal(boxscore.read, "export.zip/lost").startswith("export.zip/lost does not exist")


def test_messages_name_the_member(cli):
    members = harbour("data.yaml", "images", "labels") | {"labels/dock.txt": "0 0.5 0.5 0.1"}
    assert refusal(boxscore.read, zipped(members)).startswith("export.zip/labels/dock.txt, line 1")
    gzipped(b'{"images": [', "cut.json.gz")
    assert refusal(boxscore.read, "cut.json.gz").startswith("cut.json.gz")
    zipped(harbour("voc", "images") | {"stray.bin": "1"}, "voc.zip")
    assert "in voc.zip: 'stray.bin'" in cli("check", "voc.zip").stderr


def test_pictures_inside_are_copied_and_drawn(cli):
    zipped(harbour("data.yaml", "images", "labels"))
    cli("convert", "export.zip", "--to", "voc", "-o", "out", "--copy-images")
    assert (
        Path("out/JPEGImages/dock.jpg").read_bytes() == (HARBOUR / "images/dock.jpg").read_bytes()
    )
    cli("check", "export.zip", "--draw", "drawn")
    assert len(list(Path("drawn").glob("*.jpg"))) >= 2


def test_pictures_are_found_beside_a_gz_file_and_in_an_archive_of_their_own():
    gzipped((HARBOUR / "retinanet.csv").read_bytes(), "labels.csv.gz")
    zipped(harbour("images"), "pictures.zip")
    assert boxscore.read("labels.csv.gz", images="pictures.zip").images.sized.all()
    assert not boxscore.read("labels.csv.gz").images.sized.any()
    shutil.copytree(HARBOUR / "images", "images")
    assert boxscore.read("labels.csv.gz").images.sized.all()


def test_the_archive_is_never_written_over(cli):
    before = Path(zipped(harbour("voc"))).read_bytes()
    assert "input" in cli("convert", "export.zip", "-o", "export.zip", status=2).stderr
    assert Path("export.zip").read_bytes() == before


def test_a_changed_archive_is_read_anew():
    for name in ("boat", "lighthouse"):
        zipped({"a.xml": xml((name, 1, 1, 9, 9)), "a.jpg": picture()})
        assert boxscore.read("export.zip").classes.names == [name]


def test_names_in_another_encoding_need_it_stated():
    data = Path(zipped({"XX.xml": BOAT, "b.xml": BOAT})).read_bytes()
    Path("export.zip").write_bytes(data.replace(b"XX.xml", "船.xml".encode("gbk")))
    assert "--encoding gbk" in refusal(boxscore.read, "export.zip")
    assert any("船" in name for name in boxscore.read("export.zip", encoding="gbk").images.names)


def test_labels_without_pictures_are_cleared_away_at_once(temporary):
    boxscore.evaluate(zipped(harbour("voc")), gzipped(FOUND.read_bytes(), "found.json.gz"))
    assert os.listdir(temporary) == []


def test_pictures_last_as_long_as_something_refers_to_them(temporary):
    part = boxscore.read(zipped(harbour("voc", "images"))).take_images([0])
    path = part.images.pictures[0]
    assert Path(path).read_bytes() == (HARBOUR / "images" / part.images.names[0]).read_bytes()
    assert str(temporary).encode() not in pickle.dumps(part.images)
    del part, path
    gc.collect()
    assert os.listdir(temporary) == []


def noise(suffix, orientation):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.ImageDescription] = orientation, "a" * 9000
    Image.effect_noise((600, 400), 99).save(file, suffix, exif=exif)
    return file.getvalue()


@pytest.mark.parametrize("suffix", ["jpeg", "png"])
@pytest.mark.parametrize("apart", [False, True])
def test_a_picture_is_unpacked_whole_only_once_its_pixels_are_needed(suffix, apart, temporary):
    labels = {"labels/a.txt": "0 0.5 0.5 0.5 0.5", "classes.txt": "boat"}
    pictures = {f"images/a.{suffix}": (content := noise(suffix, orientation=6))}
    options = {"images": zipped(pictures, "pictures.zip")} if apart else {}
    truth = boxscore.Evaluator(truth=zipped(labels | ({} if apart else pictures)), **options).truth
    assert truth.images.sizes.tolist() == [[400, 600]]
    assert sum(path.stat().st_size for path in temporary.rglob("*.*")) < len(content) / 4
    boxscore.write(truth, "out", "voc", copy_images=True)
    assert Path(f"out/JPEGImages/a.{suffix}").read_bytes() == content


def test_pictures_are_not_taken_from_an_archive_that_has_changed():
    truth = boxscore.Evaluator(truth=zipped(harbour("voc", "images"))).truth
    zipped(harbour("voc"))
    assert "has changed" in refusal(boxscore.write, truth, "out", "voc", copy_images=True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signals to send")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_program_that_is_killed_leaves_nothing_behind(name, temporary):
    zipped(harbour("voc", "images"))
    settings = os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(ROOT)}
    program = "import boxscore; data = boxscore.read('export.zip'); print(flush=True); input()"
    line, pipe = [sys.executable, "-c", program], subprocess.PIPE
    with subprocess.Popen(line, env=settings, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        process.stdout.readline()
        assert os.listdir(temporary)
        process.send_signal(getattr(signal, name))
        assert process.wait() == -getattr(signal, name)
    assert os.listdir(temporary) == []


def test_a_programs_own_signal_handler_stays():
    before = signal.signal(signal.SIGTERM, print)
    try:
        dataset = boxscore.read(zipped(harbour("voc", "images")))
        assert dataset.images.pictures
        assert signal.getsignal(signal.SIGTERM) is print
    finally:
        signal.signal(signal.SIGTERM, before)


def test_a_program_leaves_nothing_behind(temporary):
    zipped(harbour("voc", "images"))
    settings = os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(ROOT)}
    program = "import boxscore, os; print(boxscore.read('export.zip').images.pictures[0])"
    printed = subprocess.check_output([sys.executable, "-c", program], env=settings, text=True)
    assert printed.startswith(str(temporary))
    assert os.listdir(temporary) == []


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", ["../a.xml", "b/../../a.xml", "..\\a.xml", "{here}/a.xml", "C:a"])
def test_no_member_leaves_the_archive(pack, name, here):
    archive = pack({"b.xml": BOAT.encode(), name.format(here=here): BOAT.encode()})
    assert "would lie outside it" in refusal(boxscore.read, archive)
    assert sorted(path.name for path in here.rglob("*")) == [archive, "temporary"]


def test_links_are_refused():
    link = zipfile.ZipInfo("labels")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert "'labels' is a link" in refusal(boxscore.read, zipped({link: ".."}))
    for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE):
        with tarfile.open("export.tar", "w") as archive:
            entry = tarfile.TarInfo("labels")
            entry.type, entry.linkname = kind, ".."
            archive.addfile(entry)
        assert "'labels' is a link or device" in refusal(boxscore.read, "export.tar")


def test_settings_cannot_lead_out_of_the_archive(here):
    make({"private/images/a.jpg": picture(), "private/labels/a.txt": "0 0.5 0.5 1 1"})
    zipped({"data.yaml": f"val: {here}/private/images\nnames: [boat]", "README.md": ""})
    assert "lies outside it" in refusal(boxscore.read, "export.zip")


def test_a_member_that_is_there_twice_is_refused():
    assert "twice" in refusal(boxscore.read, zipped({"a.xml": BOAT, "./a.xml": BOAT}))


def test_compression_that_cannot_be_bounded_is_refused():
    assert "unusual" in refusal(boxscore.read, zipped({"a.xml": BOAT}, method=zipfile.ZIP_BZIP2))


def test_size_and_members_are_limited(monkeypatch, temporary):
    monkeypatch.setattr(limits, "UNPACKED_BYTES_AT_ANY_RATIO", 1 << 20)
    zeros = {"a.json": bytes(3 << 20)}
    for archive in (zipped(zeros), tarred(zeros, "a.tgz"), gzipped(zeros["a.json"], "a.json.gz")):
        assert f"{archive} unpacks to more than 1 MB" in refusal(boxscore.read, archive)
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 2)
    for pack in (zipped, tarred):
        assert "limit of 2 members" in refusal(boxscore.read, pack(harbour("voc")))
    assert os.listdir(temporary) == []


def test_a_tar_file_cut_between_two_members_is_refused():
    data = Path(tarred({"a.xml": BOAT.encode(), "b.xml": BOAT.encode()})).read_bytes()
    Path("export.tar").write_bytes(data[: data.index(b"b.xml")])
    assert "ends early" in refusal(boxscore.read, "export.tar")


@pytest.mark.parametrize("name", ["export.zip", "export.tgz", "coco.json.gz"])
@given(place=st.integers(0, 10**6), intruder=st.none() | st.binary(min_size=1, max_size=4))
def test_damage_gives_the_same_boxes_or_our_own_error(name, place, intruder, temporary):
    if name == "coco.json.gz":
        gzipped(TRUTH.read_bytes(), name)
    else:
        (zipped if name == "export.zip" else tarred)(harbour("voc"), name)
    data = Path(name).read_bytes()
    at = place * 7919 % len(data)
    rest = b"" if intruder is None else intruder + data[at + len(intruder) :]
    Path(name).write_bytes(data[:at] + rest)
    try:
        outcome = boxes(name)
    except boxscore.InputError as error:
        outcome = str(error)
    assert outcome == boxes(TRUTH) or outcome.startswith(name)
    assert os.listdir(temporary) == []


def test_the_command_leaves_nothing_behind(temporary):
    zipped(harbour("voc", "images"))
    settings = os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(ROOT)}
    line = [sys.executable, "-m", "boxscore", "eval", "export.zip", gzipped(b"[{", "cut.json.gz")]
    run = subprocess.run(line, env=settings, text=True, capture_output=True)
    assert run.stderr.startswith("error: cut.json.gz")
    assert os.listdir(temporary) == []
