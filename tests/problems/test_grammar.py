import unicodedata

import numpy as np
import pytest

import bfcheck as bf
from bfcheck.problems.hypotheses.grammar import ONE, parse

NAMES = ["a", "b", "c", "a:b", "größe", "年齢", "उम्र", "my var", "x.1", "e"]
SOURCE = bf.Estimates(dict(zip(NAMES, np.linspace(-1, 1, 10))), np.eye(10), n=50)


def bf_u(text):
    return bf.informative(SOURCE, text).log_bf_u


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("a>=b", "a>b"),
        ("a ≥ −b", "a+b>0"),
        ("a==b", "a=b"),
        ("a>1e-3", "a>.001"),
        ("a/2>b", "a*.5>b"),
        ("2a>b", "2*a>b"),
        ("2*(a-b)>c", "2*a>2*b+c"),
        ("-(a,b)>c", "a+c<0 & b+c<0"),
        ("b:a>0", "`a:b`>0"),
        (unicodedata.normalize("NFD", "größe>年齢>उम्र"), "`größe`>`年齢`>`उम्र`"),
        ("`my var`>x.1", "x.1<`my var`"),
        ("a>b\r\n\na=b;", "a>b; a=b"),
        ("a>b &\n b>c", "a>b>c"),
        ("a>b\n  & b>c", "a>b>c"),
        ("(a,\n b) >\r\n c\nb=c", "(a,b)>c; b=c"),
        ("a=b & b=c & a=c", "a=b=c"),
        ("a=b & a>=b", "a=b"),
        ("a>1 & a>0", "a>1"),
        ("a=1 & a>0", "a=1"),
        ("a>1 & b>1 & a+b>0", "(a,b)>1"),
        ("a=0.1+0.2; a>.3", "a=.3; a>.3"),
        ("1e9<a<1e9+1", "0<a-1e9<1"),
    ],
)
def test_spellings_mean_the_same(written, plain):
    assert bf_u(written) == pytest.approx(bf_u(plain))


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "c", f"{rng.uniform(0.1, 9):.2f}"])
    left, right, factor = (
        random_expression(rng, depth - 1),
        random_expression(rng, rng.integers(depth)),
        rng.integers(1, 9),
    )
    return rng.choice(
        [f"{left} + {right}", f"{left}-({right})", f"-({left})", f"{factor}*({left})", f"{left}/{factor}"]
    )


def test_random_expressions_evaluate_as_in_python():
    rng = np.random.default_rng(0)
    for _ in range(300):
        text, values = random_expression(rng, 4), dict(zip("abc", rng.normal(size=3)))
        ((constraint,),) = parse(f"{text} > 0", {name: name for name in "abc"})
        value = sum(float(factor) * (values | {ONE: 1})[name] for name, factor in constraint.form.items())
        assert value == pytest.approx(eval(text, {}, values))


def test_random_text_is_answered_or_refused_cleanly():
    rng, answered = np.random.default_rng(1), 0
    pieces = [*"ab1><=", *"abc012.e+-*/()<>=&;,` \n:_'\\≥"]
    for _ in range(3000):
        text = list("a > b & c > 0")
        for _ in range(rng.integers(1, 4)):
            place = rng.integers(len(text))
            text[place : place + rng.integers(2)] = rng.choice(pieces)
        try:
            assert np.isfinite(bf_u("".join(text))).all()
            answered += 1
        except bf.InputError:
            pass
    assert answered > 100


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("groesse > 0", "Unknown name 'groesse'.*Did you mean 'größe'"),
        ("a > > b", r"unexpected '>' at character 5 .*\n  a > > b\n      \^"),
        ("a > ", "unfinished"),
        ("my var > 0", "needs back quotes: `my var`"),
        ("__import__('os')", "Syntax error"),
        ("a*b > 0", "linear"),
        ("a/0 > 0", "Division by zero"),
        ("a > a", "no parameter is left"),
        ("a>b>c>a & e>0", "is empty: no values satisfy 'a>b>c>a'\\."),
        ("a=b & c>a & b>c", "'a=b' and 'b>c' and 'c>a'"),
        ("a>1 & a<0", "is empty"),
        ("a=0; b>0; a>.3", "incompatible.* 'a=0' and 'a>.3'"),
        ("a=0; a=1e-15", "incompatible"),
        (" ; ", "0 hypotheses"),
        ("a>1e999999999", "out of range"),
        ("a>" + "1e100*" * 9 + "1", "out of range"),
        ("(" * 60 + "a" + ")" * 60 + ">0", "nested"),
        ("a>0;" * 300, "1 to 200"),
        ("a>0 &" * 5000, "characters"),
        ("+".join(["(a,b,c)"] * 30) + ">0", "1,000 constraints"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_hypotheses_name_their_cause(text, message):
    with pytest.raises(bf.InputError, match=message):
        bf_u(text)


def test_long_flat_expressions_do_not_recurse():
    assert bf_u("-" * 4000 + "a" + "+b" * 4000 + ">0") == pytest.approx(bf_u("a+4000*b>0"))


def test_a_name_that_reads_as_arithmetic_is_never_taken_for_it():
    source = bf.Estimates({"day1": 1, "day1-2": 2, "day3": 3}, np.eye(3), n=20)
    with pytest.raises(bf.InputError, match="back quotes: `day1-2`"):
        bf.informative(source, "day1-2 > day3")
    assert bf.informative(source, "day1 - 2 > day3").question.set.names == ["day1", "day3"]
