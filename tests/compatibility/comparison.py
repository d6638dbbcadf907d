"""Compares current outputs with those that the release recorded."""

import json
import re

import pytest

from tests.compatibility.scenarios import RELEASE_DIRECTORY

TOLERANCE = 0.03  # the encoder's int8 arithmetic differs between CPUs
DECIMAL_PATTERN = re.compile(r"(\d\.\d+)")


def read_fixture(name):
    return json.loads((RELEASE_DIRECTORY / name).read_bytes())


def assert_matches(actual, expected, path="output"):
    """Assert that two JSON values are equal, with `TOLERANCE` for floats and for decimals inside strings."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), path
        for key in expected:
            assert_matches(actual[key], expected[key], f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_matches(*pair, f"{path}[{index}]")
    elif isinstance(expected, str) and isinstance(actual, str):
        actual_parts, expected_parts = DECIMAL_PATTERN.split(actual), DECIMAL_PATTERN.split(expected)
        assert actual_parts[::2] == expected_parts[::2], path
        assert_matches([*map(float, actual_parts[1::2])], [*map(float, expected_parts[1::2])], path)
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, abs=TOLERANCE), path
    else:
        assert actual == expected, path
