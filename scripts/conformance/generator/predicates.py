"""Random predicates, each as where= text, as Iceberg's JSON, and as a function of a row (SQL nulls, IEEE NaN)."""

import datetime as dt
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Any

OPS: dict[str, tuple[str, Callable[[Any, Any], bool]]] = {
    "=": ("eq", operator.eq),
    "!=": ("not-eq", operator.ne),
    "<": ("lt", operator.lt),
    "<=": ("lt-eq", operator.le),
    ">": ("gt", operator.gt),
    ">=": ("gt-eq", operator.ge),
}


Row = dict[str, Any]
Path = tuple[str, ...]
Holds = Callable[[Row], bool | None]


@dataclass
class Predicate:
    text: str
    json: dict[str, Any]
    holds: Holds


def value_at(row: Any, path: Path) -> Any:
    for name in path:
        row = None if row is None else row[name]
    return row


def as_json(v: Any) -> Any:
    if isinstance(v, (dt.date, dt.datetime)):
        return v.isoformat()
    return str(v) if isinstance(v, Decimal) else v


def as_text(v: Any, rng: Random) -> str:
    if isinstance(v, bool):
        return str(v).lower()
    if isinstance(v, dt.datetime):
        return "'" + v.replace(tzinfo=None).isoformat(sep=rng.choice("T ")) + "'"
    if isinstance(v, dt.date):
        return rng.choice(["{}", "'{}'", "DATE '{}'"]).format(v)
    if isinstance(v, str):
        bare = re.fullmatch("[a-z]{2,8}", v) and rng.random() < 0.5
        return v if bare else "'" + v.replace("'", "''").replace("/", "~2F") + "'"
    return str(v)


def leaf(rng: Random, path: Path, values: list[Any]) -> Predicate:
    name = ".".join(p if re.fullmatch(r"[A-Za-z_]\w*", p, re.A) else f'"{p}"' for p in path)
    term = ".".join(path)

    def on_value(f: Callable[[Any], bool]) -> Holds:
        return lambda r: None if (v := value_at(r, path)) is None else f(v)

    kind = rng.choice(["cmp"] * 7 + ["in", "in", "between", "like", "like", "null"]) if values else "null"
    v: Any = rng.choice(values) if values else None
    if kind == "null":
        want = rng.random() < 0.6
        return Predicate(
            f"{name} IS {'' if want else 'NOT '}NULL",
            {"type": "is-null" if want else "not-null", "term": term},
            lambda r: (value_at(r, path) is None) == want,
        )
    if kind == "in" and not isinstance(v, bool):
        some, no = [rng.choice(values) for _ in range(3)], rng.random() < 0.25
        return Predicate(
            f"{name} {'NOT ' * no}IN ({', '.join(as_text(x, rng) for x in some)})",
            {"type": "not-in" if no else "in", "term": term, "values": [as_json(x) for x in some]},
            on_value(lambda x: (x in some) != no),
        )
    if kind == "between" and not isinstance(v, bool):
        lo, hi = sorted([v, rng.choice(values)])
        return Predicate(
            f"{name} BETWEEN {as_text(lo, rng)} AND {as_text(hi, rng)}",
            {
                "type": "and",
                "left": {"type": "gt-eq", "term": term, "value": as_json(lo)},
                "right": {"type": "lt-eq", "term": term, "value": as_json(hi)},
            },
            on_value(lambda x: lo <= x <= hi),
        )
    if kind == "like" and isinstance(v, str) and (prefix := re.split(r"[%_/'\\]", v[: rng.choice([1, 2, 5, 20])])[0]):
        no = rng.random() < 0.3
        return Predicate(
            f"{name} {'NOT ' * no}LIKE '{prefix}%'",
            {"type": "not-starts-with" if no else "starts-with", "term": term, "value": prefix},
            on_value(lambda x: x.startswith(prefix) != no),
        )
    op = rng.choice(["=", "!="] if isinstance(v, bool) else ["=", "=", "!=", "<", "<=", ">", ">="])
    if rng.random() < 0.3:
        v = rng.choice([min(values), max(values)])
    return Predicate(
        f"{name}{op}{as_text(v, rng)}",
        {"type": OPS[op][0], "term": term, "value": as_json(v)},
        on_value(lambda x: OPS[op][1](x, v)),
    )


def combine(word: str, a: Predicate, b: Predicate) -> Predicate:
    decisive = word == "OR"

    def holds(row: Row) -> bool | None:
        x, y = a.holds(row), b.holds(row)
        return decisive if decisive in (x, y) else None if None in (x, y) else not decisive

    return Predicate(f"({a.text}) {word} ({b.text})", {"type": word.lower(), "left": a.json, "right": b.json}, holds)


def negate(a: Predicate) -> Predicate:
    return Predicate(
        f"NOT ({a.text})", {"type": "not", "child": a.json}, lambda r: None if (x := a.holds(r)) is None else not x
    )


def random_predicate(rng: Random, columns: dict[Path, list[Any]]) -> Predicate:
    """columns maps a column's path to the literals that may be used for it."""

    def one() -> Predicate:
        path = rng.choice(list(columns))
        return leaf(rng, path, columns[path])

    roll = rng.random()
    if roll < 0.6:
        return one()
    if roll < 0.7:
        return negate(one())
    both = combine(rng.choice(["AND", "AND", "OR"]), one(), one())
    return negate(both) if roll > 0.94 else both
