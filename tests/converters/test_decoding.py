import pytest

from boxscore.converters.io.decoding import decode


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_byte_order_mark_is_no_part_of_the_text(encoding, named):
    assert decode("\ufeffP0706".encode(encoding), "a.txt", encoding if named else None) == "P0706"
