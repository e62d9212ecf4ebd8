"""Ways to plant each kind of fault in a table whose target is the column ``y``.

Each takes the table and a generator, and gives the spoilt table.
"""

import numpy as np
import pandas as pd


def is_number(frame):
    return frame.y.dtype.kind in "iuf"


def codes(frame):
    """Classes as numbers; a numeric target as its quartile."""
    return (
        pd.qcut(frame.y.rank(), 4, labels=False).to_numpy()
        if is_number(frame)
        else pd.factorize(frame.y)[0]
    )


def as_number(frame):
    return frame.y.to_numpy(float) if is_number(frame) else codes(frame).astype(float)


def copy_of_target(frame, rng):
    return frame.assign(
        planted=np.sqrt(frame.y - frame.y.min()) if is_number(frame) else frame.y + "!"
    )


def target_with_noise(frame, rng):
    size = frame.y.std() if is_number(frame) else 1
    return frame.assign(planted=3 * as_number(frame) + rng.normal(0, 0.3 * size, len(frame)))


def target_with_mistakes(frame, rng):
    values = as_number(frame)
    return frame.assign(
        planted=np.where(rng.random(len(frame)) < 0.02, rng.permutation(values), values)
    )


def two_noisy_copies(frame, rng):
    values = as_number(frame)
    if is_number(frame):
        copies = values + rng.normal(0, 0.25 * values.std(), (2, len(frame)))
    else:
        copies = np.where(rng.random((2, len(frame))) < 0.05, rng.permutation(values), values)
    return frame.assign(planted=copies[0], planted_too=copies[1])


def least_and_most(frame, rng):
    values = as_number(frame)
    below, above = rng.uniform(0, values.std(), (2, len(frame)))
    return frame.assign(planted=values - below, planted_too=values + above)


def filled_after_the_outcome(frame, rng):
    known = frame.y > frame.y.median() if is_number(frame) else frame.y == frame.y.mode()[0]
    if not is_number(frame) and frame.y.nunique() > 2:
        return None  # there it is common, and honest
    return frame.assign(planted=np.where(known, rng.normal(size=len(frame)), np.nan))


def row_number(frame, rng):
    return frame.assign(planted=np.arange(len(frame)) + 1001)


def text_key(frame, rng):
    return frame.assign(planted=[f"{rng.integers(2**40):x}" for _ in range(len(frame))])


def random_key(frame, rng):
    return frame.assign(record_id=rng.choice(10**8, len(frame), replace=False))


def _copies(frame, rng, share):
    return frame.sample(frac=share, random_state=rng)


def some_rows_twice(frame, rng):
    return pd.concat([frame, _copies(frame, rng, 0.15)])


def oversampled(frame, rng):
    rare = frame[codes(frame) == np.bincount(codes(frame)).argmin()]
    return pd.concat([frame, rare, rare])


def twice_under_new_keys(frame, rng):
    return row_number(some_rows_twice(frame, rng), rng)


def relabelled_copies(frame, rng):
    copies = _copies(frame, rng, 0.15)
    return pd.concat([frame, copies.assign(y=rng.permutation(copies.y))])


def relabelled_under_new_keys(frame, rng):
    return text_key(relabelled_copies(frame, rng), rng)


def _visits(frame, rng):
    """Four rows for each of some rows, a little different each time."""
    who = np.repeat(rng.permutation(len(frame))[: max(50, len(frame) // 4)], 4)
    visits = frame.iloc[who].assign(reading=rng.normal(size=len(who)))
    for name in visits.select_dtypes("number").columns.drop("y", errors="ignore"):
        visits[name] = visits[name] + rng.normal(0, 0.05 * visits[name].std(), len(who))
    return visits, who


def patient_numbers(frame, rng):
    visits, who = _visits(frame, rng)
    return visits.assign(PatientID=who)


def unnamed_codes(frame, rng):
    visits, who = _visits(frame, rng)
    return visits.assign(planted=[f"K{k:04}" for k in who])


def dated_rows(frame, rng):
    return frame.assign(planted=pd.date_range("2020-01-01", periods=len(frame)))


def dates_as_text(frame, rng):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=len(frame)), "D")
    return frame.assign(planted=days.astype(str))


def drifting_column(frame, rng):
    return frame.assign(planted=np.linspace(0, 3, len(frame)) + rng.normal(size=len(frame)))


def _batches(frame, rng, mixed):
    own = codes(frame)
    return np.where(rng.random(len(frame)) < mixed, rng.permutation(own), own)


def a_site_for_each_class(frame, rng):
    return frame.assign(site=[f"s{k}" for k in _batches(frame, rng, 0.1)])


def operators(frame, rng):
    return frame.assign(
        operator_id=2 * _batches(frame, rng, 0.2) + rng.integers(2, size=len(frame))
    )


def collected_on_other_days(frame, rng):
    days = 30 * _batches(frame, rng, 0.05) + rng.integers(3, size=len(frame))
    return (
        None
        if is_number(frame)
        else frame.assign(planted=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))
    )


FAULTS = {
    "target-leak": [
        copy_of_target,
        target_with_noise,
        target_with_mistakes,
        two_noisy_copies,
        least_and_most,
        filled_after_the_outcome,
    ],
    "identifier-column": [row_number, text_key, random_key],
    "duplicate-rows": [some_rows_twice, oversampled, twice_under_new_keys],
    "conflicting-labels": [relabelled_copies, relabelled_under_new_keys],
    "repeated-entity": [patient_numbers, unnamed_codes],
    "undeclared-time": [dated_rows, dates_as_text, drifting_column],
    "batch-effect": [a_site_for_each_class, operators, collected_on_other_days],
}


def plant(fault, frame, seed):
    """Into the rows in a random order, so that no fault of their own order is found instead."""
    rng = np.random.default_rng(seed)
    spoilt = fault(frame.sample(frac=1, random_state=rng), rng)
    return None if spoilt is None else spoilt.reset_index(drop=True)
