"""The sections that give a linear model's coefficients, and its whole equation."""

import math
from collections.abc import Iterator
from itertools import groupby

from heldout.dataset.target import spelling
from heldout.digits import Estimated, Shown, decimals, number, significant, span
from heldout.errors import count
from heldout.report.drivers import explanation_in
from heldout.report.page import Section, TextTable
from heldout.report.wording import class_in_words, class_names, interval_heading
from heldout.summary.explanation import Equation, Term
from heldout.summary.result import ResultSummary

ON_A_SCREEN, IN_A_REPORT, IN_AN_EQUATION = 16, 150, 400
DIGITS = 8
LARGEST_LOG = 700


def coefficients(summary: ResultSummary, *, whole: bool) -> Iterator[Section]:
    """Yield those of the chosen model; and for a report, of any other linear one.

    Words are left to their own section, since one unit of their weight is nothing to picture.
    """
    explanation = explanation_in(summary)
    for name, equation in explanation.equations.items() if explanation else ():
        has_columns = any(term.form in ("slope", "condition") for term in equation.terms)
        if has_columns and (whole or name == summary.best):
            yield _section(summary, name, equation, whole=whole)


def _section(summary: ResultSummary, name: str, equation: Equation, *, whole: bool) -> Section:
    of_columns = [term for term in equation.terms if term.form != "word"]
    terms = _clearest(of_columns, IN_A_REPORT if whole else ON_A_SCREEN)
    has_odds, has_classes = summary.pos_label is not None, terms[0].label is not None
    header = [
        "term",
        "coefficient",
        *(["odds ratio"] if has_odds else []),
        interval_heading(summary),
    ]
    rows = [_row(term, has_odds) for term in terms]
    align = "l" + "r" * (len(header) - 1)
    if has_classes:
        header, align = ["class", *header], "l" + align
        rows = [[spelling(term.label), *row] for term, row in zip(terms, rows, strict=True)]
    if whole and any(term.note not in ("", "reference") for term in terms):
        header, align = [*header, "note"], align + "l"
        rows = [[*row, term.note] for term, row in zip(terms, rows, strict=True)]

    is_whole = not equation.omitted and len(equation.terms) <= IN_AN_EQUATION
    text = [_how_to_read(summary), *equation.remarks]
    if len(terms) < (n_terms := len(equation.terms) + equation.omitted):
        text.append(
            f"These are {len(terms):,} of {count(n_terms, 'term')}; "
            f'table("coefficients") has {"the largest" if equation.omitted else "all"}.'
        )
    title = f"Coefficients of {name}" + ("" if name == summary.best else ", which was not chosen")
    listing = list(_equation_lines(summary, equation)) if whole and is_whole else []
    table, is_detail = TextTable(header, rows, align), name != summary.best
    return Section(title, table, [" ".join(text)], listing=listing, is_detail=is_detail)


def _clearest(terms: list[Term], most: int) -> list[Term]:
    """Keep, in their order, the terms that lie furthest from 0, and the references of those."""
    if len(terms) <= most:
        return terms

    def clarity(k: int) -> tuple[float, float]:
        term, width = terms[k], terms[k].upper - terms[k].lower
        return abs(term.coefficient) / width if width > 0 else 0, abs(term.coefficient)

    others = [k for k, term in enumerate(terms) if term.form in ("slope", "condition")]
    kept = set(sorted(others, key=clarity, reverse=True)[: most * 2 // 3])
    columns = {_column_of(terms[k]) for k in kept if terms[k].form == "condition"}
    return [
        term
        for k, term in enumerate(terms)
        if k in kept or (term.form == "reference" and _column_of(term) in columns)
    ]


def _column_of(term: Term) -> tuple[object, str]:
    return term.label, term.term.partition(" = ")[0].removesuffix(" is missing").removesuffix(
        " is rare"
    )


def _row(term: Term, has_odds: bool) -> list[str]:
    """With odds ratios, the interval is theirs."""
    if term.form == "reference":
        return [term.term, "0", *(["1"] if has_odds else []), "reference"]
    own = Estimated(term.coefficient, term.lower, term.upper)
    places = decimals(own)
    if own.estimate:  # which keeps two digits, however wide its interval is
        places = min(max(places, 1 - math.floor(math.log10(abs(own.estimate)))), places + 3)
    cells = [term.term, number(own.estimate, max(2, places) if has_odds else places)]
    if not has_odds:
        return [*cells, span(own, places)]
    if term.form == "intercept":
        return [*cells, "", ""]
    odds = Estimated(*(math.exp(min(each, LARGEST_LOG)) for each in own))
    places = max(2, decimals(odds))
    ends = {"of the odds ratio lower": odds.lower, "of the odds ratio upper": odds.upper}
    return [*cells, number(odds.estimate, places), Shown(span(odds, places), None, **ends)]


def _how_to_read(summary: ResultSummary) -> str:
    change = "for one more unit of its column, or against its reference"
    if summary.classes is None:
        return f"A coefficient is what is added to {summary.target} {change}."
    if summary.pos_label is None:
        first = class_names(summary)[0]
        return f"A coefficient is what is added to a class's log odds against {first}, {change}."
    odds = f"the odds of {class_in_words(summary, summary.pos_label)}"
    return f"An odds ratio multiplies {odds} {change}. Any interval is that of the odds ratio."


def _equation_lines(summary: ResultSummary, equation: Equation) -> Iterator[str]:
    for label, terms in groupby(equation.terms, key=lambda term: term.label):
        of_class = summary.pos_label if label is None else label
        subject = summary.target if of_class is None else f"log odds of {spelling(of_class)}"
        for term in terms:
            sign = "-" if term.coefficient < 0 else "+"
            size = f"{sign} {significant(abs(term.coefficient), DIGITS)}"
            if term.form == "intercept":
                yield f"{subject} = {significant(term.coefficient, DIGITS)}"
            elif term.coefficient:
                yield f"  {size} {'if' if term.form == 'condition' else '×'} {term.term}"
    for side, limit in zip(("below", "above"), equation.limits, strict=True):
        if limit is not None:
            end = significant(limit, DIGITS)
            yield f"a sum {side} {end} counts as {end}"
    if summary.pos_label is not None:
        yield "probability = 1 / (1 + exp(-log odds))"
    elif summary.classes is not None:
        yield f"log odds of {class_names(summary)[0]} = 0"
        yield "probability = exp(log odds) / the sum of exp(log odds) over all classes"
