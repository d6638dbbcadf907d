import pytest

from emotune.core.errors import InputError
from emotune.spaces.loading import load_space


@pytest.mark.parametrize(("name", "expected"), [("tinny", "tiny"), ("RoBERTa", "roberta"), ("minni", "mini")])
def test_misspelled_space_name_gets_a_suggestion(name, expected):
    with pytest.raises(InputError, match=f"Did you mean {expected}"):
        load_space(name)
