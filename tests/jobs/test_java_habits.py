"""Every expected value here is what Java gives."""

import math

import pytest

from fastmr import java


@pytest.mark.parametrize(
    ("text", "regex", "limit", "pieces"),
    [
        ("a,b,,", ",", 0, ["a", "b"]),
        (",a", ",", 0, ["", "a"]),
        (",,,", ",", 0, []),
        ("", ",", 0, [""]),
        ("", r"\W*", 0, [""]),
        ("a,b,,", ",", -1, ["a", "b", "", ""]),
        ("a,b,,", ",", 3, ["a", "b", ","]),
        ("a, b", r",\s", 1, ["a, b"]),
        ("café au", r"\W+", 0, ["caf", "au"]),
        (" a.", r"\W+", 0, ["", "a"]),
        ("a\xa0b c", r"\s", 0, ["a\xa0b", "c"]),
        ("a.b", ".", 0, []),
        ("a,b", "(,)", 0, ["a", "b"]),
        ("abc", "", 0, ["a", "b", "c"]),
        ("abc", "", 2, ["a", "bc"]),
    ],
)
def test_split_cuts_as_java_does(text, regex, limit, pieces):
    assert java.split(text, regex, limit) == pieces


def test_only_five_characters_separate_tokens():
    assert java.tokenize(" a\tb\nc\rd\fe\vf\x1cg\xa0h ") == ["a", "b", "c", "d", "e\vf\x1cg\xa0h"]


def test_delimiters_are_characters_and_not_a_pattern():
    assert java.tokenize("a-b]c^dz", "^a-z]") == ["b", "c", "d"]
    assert java.tokenize("a b", "") == ["a b"]


def test_trim_strips_controls_but_no_unicode_space():
    assert java.trim("\0\x1f a\xa0 ") == "a\xa0"


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("चाय".encode(), "चाय"),
        (b"caf\xe9", "caf\ufffd"),
        (b"\xed\xa0\x80a", "\ufffda"),
        (b"\xed\xbfa", "\ufffda"),
        (b"\xe2\x82\xed\xa0\x80\x80", "\ufffd" * 3),
        (b"\xc0\x80", "\ufffd" * 2),
    ],
)
def test_bad_utf8_becomes_as_many_replacement_characters_as_in_java(data, text):
    assert java.decode(data) == java.decode(data.decode(errors="surrogateescape")) == text


def test_integers_take_a_sign_zeros_and_other_scripts():
    texts = ["+007", "-2147483648", "2147483647", "१२"]
    assert list(map(java.parse_int, texts)) == [7, -(2**31), 2**31 - 1, 12]
    assert java.parse_long("-9223372036854775808") == -(2**63)


@pytest.mark.parametrize("text", ["", "-", " 1", "1\n", "1_0", "1.0", "²", "𝟏", str(2**63)])
@pytest.mark.parametrize("parse", [java.parse_int, java.parse_long])
def test_integers_refuse_what_java_refuses(parse, text):
    with pytest.raises(ValueError, match="-bit integer"):
        parse(text)


def test_an_int_does_not_overflow_quietly():
    with pytest.raises(ValueError, match="not a 32-bit integer: '2147483648'"):
        java.parse_int("2147483648")


def test_doubles_take_java_literals():
    texts = [" 1d\n", "-.5F", "1.e2", "0x1.8p1", "0x1p1f", "+Infinity", "-0x1p9999"]
    assert list(map(java.parse_double, texts)) == [1, -0.5, 100, 3, 2, math.inf, -math.inf]
    assert math.isnan(java.parse_double("NaN"))


@pytest.mark.parametrize("text", ["", ".", "nan", "inf", "1_0", "0x10", "१", "1e", "NaNd"])
def test_doubles_refuse_what_java_refuses(text):
    with pytest.raises(ValueError, match="not a number"):
        java.parse_double(text)


@pytest.mark.parametrize(
    ("text", "nearest"),
    [
        ("1.000000059604644775390625", 1),
        ("1.000000059604644775390625001", 1 + 2**-23),
        ("1.000000178813934326171874999", 1 + 2**-23),
        ("0x1.00000100000000000001p0", 1 + 2**-23),
        (str(2**128 - 2**103 - 1), 2**128 - 2**104),
        (str(2**128 - 2**103), math.inf),
    ],
)
def test_a_float_is_rounded_once(text, nearest):
    assert java.parse_float(text) == nearest


def test_casts_wrap_and_round():
    assert java.to_int(-(2**31) - 1) == 2**31 - 1
    assert java.to_long(2**63) == -(2**63)
    assert (java.to_float(2**24 + 1.0), java.to_float(1e39)) == (2**24, math.inf)
