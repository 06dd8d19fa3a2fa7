"""Detections that have both an `image_id` and a `file_name`."""

import pytest

import boxscore
from tests.support.scenes import realistic


def named(noise=0.02, ids=lambda id_: id_):
    truth, found = realistic(images=8, noise=noise)
    more = (
        {"file_name": f"img{r['image_id']:03d}.jpg", "image_id": ids(r["image_id"])} for r in found
    )
    return truth, [record | keys for record, keys in zip(found, more, strict=True)]


@pytest.mark.parametrize("name", ["img002.jpg", "other.jpg"])
def test_one_record_that_names_another_image_is_refused(name):
    truth, found = named()
    found[0] |= {"image_id": 1, "file_name": name}
    with pytest.raises(boxscore.InputError, match=f"image_id 1 with file_name '{name}'.*img001"):
        boxscore.evaluate(truth, found, skip_unknown=True)


def test_a_numbering_of_their_own_gives_way_to_names_that_the_boxes_confirm():
    result = boxscore.evaluate(*named(ids=lambda id_: id_ - 1))
    assert result.metrics["AP"] == boxscore.evaluate(*named()).metrics["AP"]
    assert any("mean different images" in note for note in result.notes)
    with pytest.raises(boxscore.InputError, match="Mend or remove the wrong key"):
        boxscore.evaluate(*named(noise=3, ids=lambda id_: id_ - 1))


def test_an_id_that_only_spells_the_file_name_is_no_contradiction():
    truth, found = realistic(images=8, noise=3)
    for image in truth["images"]:
        image["file_name"] = f"{9 - image['id']:04d}.jpg"
    stems = ((record, 9 - record["image_id"]) for record in found)
    found = [record | {"image_id": n, "file_name": f"{n:04d}.jpg"} for record, n in stems]
    assert not any("different images" in note for note in boxscore.evaluate(truth, found).notes)
