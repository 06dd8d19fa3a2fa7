"""Linked pictures, and that no rerun harms what they lead to."""

import os
import shutil
import sys
from pathlib import Path

import pytest

import boxscore
from tests.support.files import HARBOUR, assert_mentions, boxes, make, refusal, snapshot

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="links take a privilege there")


@pytest.fixture(autouse=True)
def source(here):
    """Whatever a test does, the source stays as it was."""
    shutil.copytree(HARBOUR / "images", "in/images")
    shutil.copy(HARBOUR / "coco.json", "in")
    before = snapshot("in")
    yield
    assert snapshot("in") == before
    assert not any(path.is_symlink() for path in before)


def convert(to="yolo", output="out", **options):
    return boxscore.convert("in/coco.json", output, to, **options)


def are_links():
    return [path.is_symlink() for path in Path("out").rglob("*.jpg")]


@pytest.mark.parametrize("to", ["yolo", "coco", "coco-roboflow", "voc", "dota"])
def test_links_stand_where_copies_would(to):
    notes = convert(to, link_images=True).notes
    assert notes == convert(to, "copied", copy_images=True).notes
    assert are_links() == [True] * 3
    os.renames("out", "moved/out")
    linked, copied = (
        {path.relative_to(top): data for path, data in snapshot(top).items() if path.suffix}
        for top in ("moved/out", "copied")
    )
    assert linked == copied


def test_a_rerun_turns_links_into_copies_and_back():
    for linking in (True, True, False, True):
        convert(link_images=linking, copy_images=not linking)
        assert are_links() == [linking] * 3


@pytest.mark.parametrize("first", ["copy_images", "link_images"])
def test_a_new_split_leaves_no_picture_in_the_old_one(first):
    convert(val_fraction=0.34, **{first: True})
    convert(val_fraction=0.66, link_images=True)
    assert are_links() == [True] * 3


def test_a_picture_put_in_place_of_a_link_is_the_users():
    convert(link_images=True)
    os.remove("out/images/dock.jpg")
    make({"out/images/dock.jpg": "retouched"})
    assert_mentions(refusal(convert, link_images=True), "dock.jpg", "--overwrite")


def test_a_picture_is_never_replaced_by_a_link_to_itself():
    os.mkdir("out")
    os.symlink("../in/images", "out/images")
    assert "replace the input" in refusal(convert, link_images=True, overwrite=True)


def test_a_link_through_which_an_input_is_read_stays():
    convert(link_images=True)
    os.mkdir("chained")
    for name in os.listdir("out/images"):
        os.symlink(f"../out/images/{name}", f"chained/{name}")
    assert "replace the input" in refusal(convert, images="chained", copy_images=True)


def test_links_of_a_linked_set_lead_to_the_originals():
    convert(link_images=True)
    boxscore.convert("out", "again", "voc", link_images=True)
    shutil.rmtree("out")
    assert Path("again/JPEGImages/dock.jpg").samefile("in/images/dock.jpg")
    assert boxes("again") == boxes("in/coco.json")


def test_own_output_is_read_without_a_note():
    convert(link_images=True)
    assert boxscore.read("out").notes == ()


def test_pictures_in_an_archive_are_copied(cli):
    notes = cli("convert", shutil.make_archive("set", "zip", "in"), "-o", "out", "--link-images")
    assert "Copied the pictures of an archive" in notes.stderr
    assert are_links() == [False] * 3


def test_refusals():
    assert_mentions(refusal(convert, "coco", "a.json", link_images=True), "--link-images", "folder")
    assert "not both" in refusal(convert, link_images=True, copy_images=True)
