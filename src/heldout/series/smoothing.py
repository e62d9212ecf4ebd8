"""Exponential smoothing of one series, from any of its periods as the origin.

Many smoothers run side by side: each rate for the level, with each kind of trend and of season, on
the values and on their logarithms. A forecast is their mean under Akaike's weights (Kolassa, 2011).
Their starting states are estimated again whenever the series has grown by a share, from the values
until then. So a forecast depends on nothing after its origin, and newer values need no fit.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from heldout.compiled import kernel, step

LEVEL_RATES = (0.02, 0.1, 0.2, 0.35, 0.55, 0.8, 1.0)
TRENDS = ((0.0, 0.0), (0.1, 0.9), (0.01, 1.0))
"""The share of a change of level that goes into the trend, and the damping: none, local, steady."""
NO_SEASON = -1.0
SEASON_RATES = (NO_SEASON, 0.02, 0.2)
RATE, TREND_RATE, DAMPING, SEASON_RATE, IS_LOG = range(5)
"""The columns of a smoother."""
LEVEL, TREND, ALL_ERRORS, RECENT_ERROR, PARAMETERS, WEIGHT = range(6)
"""The columns of its state. Errors are absolute ones, a period ahead."""
GROWTH = 1.25
TEMPERING = 0.3
"""Of Akaike's weights, which trust the fit of one period ahead too much."""
LEAST_LOG_WEIGHT = -7.0
OUTLYING, FEWEST_TO_TELL = 3.0, 8
"""An error moves a state by at most so many times the mean one, so that a holiday does not."""
RATE_OF_ERRORS, SHARE_OF_RECENT = 0.04, 0.8


class Smoothed(NamedTuple):
    forecasts: np.ndarray
    spreads: np.ndarray
    """The absolute error to expect of each forecast."""
    growths: np.ndarray
    """How many times that of one period ahead it is."""
    errors: np.ndarray
    """For each period of the series, that of the forecast from the one before."""


def smooth(values: np.ndarray, season: int, origins: np.ndarray, distances: np.ndarray) -> Smoothed:
    """Forecast so many periods beyond each origin, which is a position in ``values``.

    The first value must be known, and any other may be NaN.
    """
    forms = np.array([values, np.log(np.where(values > 0, values, np.nan))])
    order = np.argsort(origins, kind="stable")
    smoothers, found = SMOOTHERS[season > 1], np.empty((len(origins), 3))
    states, indices = np.zeros((len(smoothers), WEIGHT + 1)), np.zeros((len(smoothers), season))
    asked, fitted = np.column_stack([origins, distances])[order], np.full(len(values) + 1, np.nan)
    _smooth(forms, smoothers, states, indices, np.zeros((3, season)), asked, found, fitted)
    forecasts, spreads, growths = found[np.argsort(order)].T
    return Smoothed(forecasts, spreads, growths, values - fitted[:-1])


def _smoothers(season_rates: tuple[float, ...]) -> np.ndarray:
    kinds = product((0, 1), season_rates, TRENDS, LEVEL_RATES)
    return np.array([(rate, *trend, season, is_log) for is_log, season, trend, rate in kinds])


SMOOTHERS = {False: _smoothers((NO_SEASON,)), True: _smoothers(SEASON_RATES)}
"""By whether there is a season."""


@step
def _decompose(values: np.ndarray, work: np.ndarray) -> float:
    """Put the seasonal indices in the first row of ``work``, and return their degrees of freedom.

    They are each phase's mean deviation from a centred moving average, shrunk as James and Stein's.
    """
    indices, counts, squares = work[0], work[1], work[2]
    season, half = len(indices), len(indices) // 2
    for phase in range(season):
        indices[phase] = counts[phase] = squares[phase] = 0
    for t in range(half, len(values) - half):
        total, weight = 0.0, 0.0
        for lag in range(-half, half + 1):
            if not np.isnan(values[t + lag]):
                own = 0.5 if 2 * abs(lag) == season else 1.0
                total += own * values[t + lag]
                weight += own
        if not np.isnan(values[t]) and weight > season / 2:
            deviation = values[t] - total / weight
            indices[t % season] += deviation
            squares[t % season] += deviation**2
            counts[t % season] += 1
    between, within, n_values, n_phases = 0.0, 0.0, 0.0, 0
    for phase in range(season):
        if counts[phase]:
            between += indices[phase] ** 2 / counts[phase]
            within += squares[phase] - indices[phase] ** 2 / counts[phase]
            n_values += counts[phase]
            n_phases += 1
    if n_values < season or n_phases < 2 or between == 0:
        return np.inf
    kept = 1.0
    if n_values > n_phases + 1:
        kept = max(0.0, 1 - within / (n_values - n_phases) / (between / (n_phases - 1)))
    for phase in range(season):
        indices[phase] *= kept / max(counts[phase], 1.0)
    return (n_phases - 1) * max(kept, 0.1)


@step
def _slope(values: np.ndarray, indices: np.ndarray) -> float:
    """Return that of the least-squares line through the values, less their season."""
    n_values, mean_time, mean, squares, products = 0, 0.0, 0.0, 0.0, 0.0
    for t in range(len(values)):
        if not np.isnan(values[t]):
            value, from_mean = values[t] - indices[t % len(indices)], t - mean_time
            n_values += 1
            mean_time += from_mean / n_values
            mean += (value - mean) / n_values
            squares += from_mean * (t - mean_time)
            products += from_mean * (value - mean)
    return products / squares if squares else 0.0


@step
def _first_level(values: np.ndarray, indices: np.ndarray, slope: float, rate: float) -> float:
    """Smooth backwards, to just before the first period."""
    total, all_weight, weight = 0.0, 0.0, 1.0
    for t in range(len(values)):
        if not np.isnan(values[t]):
            total += weight * (values[t] - indices[t % len(indices)] - slope * (t + 1))
            all_weight += weight
            weight *= 1 - rate
            if weight < 0.01:
                break
    return total / all_weight


@step
def _start(
    forms: np.ndarray,
    n_known: int,
    smoothers: np.ndarray,
    states: np.ndarray,
    indices: np.ndarray,
    work: np.ndarray,
) -> None:
    """Set each smoother's state before the first period, from so many first periods."""
    of_season = 0.0
    for k in range(len(smoothers)):
        values, smoother = forms[int(smoothers[k, IS_LOG])][:n_known], smoothers[k]
        if k == 0 or smoother[IS_LOG] != smoothers[k - 1, IS_LOG]:
            of_season = _decompose(values, work)
        has_season = smoother[SEASON_RATE] != NO_SEASON
        for phase in range(indices.shape[1]):
            indices[k, phase] = work[0, phase] if has_season else 0
        slope = _slope(values, indices[k]) if smoother[DAMPING] == 1 else 0.0
        states[k, LEVEL] = _first_level(values, indices[k], slope, smoother[RATE])
        states[k, TREND], states[k, ALL_ERRORS], states[k, RECENT_ERROR] = slope, 0, 0
        states[k, PARAMETERS] = (3 if smoother[DAMPING] else 1) + (
            of_season + 1 if has_season else 0
        )


@step
def _update(
    value: float,
    n_before: int,
    phase: int,
    smoother: np.ndarray,
    state: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Take in one period, in the error-correction form of Holt and Winters."""
    state[TREND] *= smoother[DAMPING]
    state[LEVEL] += state[TREND]
    if np.isnan(value):
        return
    error = value - state[LEVEL] - indices[phase]
    limit = OUTLYING * state[ALL_ERRORS] / max(1, n_before)
    if n_before:
        state[ALL_ERRORS] += abs(error)
        state[RECENT_ERROR] += (abs(error) - state[RECENT_ERROR]) * max(
            RATE_OF_ERRORS, 1 / n_before
        )
    if limit and n_before > FEWEST_TO_TELL and smoother[RATE] < 1:
        error = min(max(error, -limit), limit)
    state[LEVEL] += smoother[RATE] * error
    state[TREND] += smoother[RATE] * smoother[TREND_RATE] * error
    indices[phase] += max(smoother[SEASON_RATE], 0.0) * (1 - smoother[RATE]) * error


@step
def _weigh(smoothers: np.ndarray, states: np.ndarray, n_errors: int, sum_of_logs: float) -> None:
    """Weigh by the corrected AIC of Laplace errors. ``sum_of_logs`` is the logarithm's Jacobian."""
    best = -np.inf
    for k in range(len(smoothers)):
        parameters, state = states[k, PARAMETERS], states[k]
        state[WEIGHT] = -n_errors * np.log(state[ALL_ERRORS] + 1e-300)
        state[WEIGHT] -= parameters * n_errors / max(n_errors - parameters - 1, 1)
        state[WEIGHT] -= sum_of_logs if smoothers[k, IS_LOG] else 0
        if np.isnan(state[WEIGHT]) or (parameters > 1 and n_errors <= parameters + 1):
            state[WEIGHT] = -np.inf
        best = max(best, state[WEIGHT])
    total = 0.0
    for k in range(len(smoothers)):
        log_weight = TEMPERING * (states[k, WEIGHT] - best)
        states[k, WEIGHT] = np.exp(log_weight) if log_weight > LEAST_LOG_WEIGHT else 0
        total += states[k, WEIGHT]
    for k in range(len(smoothers)):
        states[k, WEIGHT] /= total


@step
def _forecast(
    smoothers: np.ndarray,
    states: np.ndarray,
    indices: np.ndarray,
    n_errors: int,
    origin: int,
    distance: int,
) -> tuple[float, float]:
    """Return the weighted means of the forecasts, and of the errors that they expect."""
    forecast, spread = 0.0, 0.0
    for k in range(len(smoothers)):
        smoother, state = smoothers[k], states[k]
        if not state[WEIGHT]:
            continue
        reach, variance = 0.0, 1.0
        for _ in range(distance - 1):
            reach = smoother[DAMPING] * (1 + reach)
            variance += (smoother[RATE] * (1 + smoother[TREND_RATE] * reach)) ** 2
        value = state[LEVEL] + smoother[DAMPING] * (1 + reach) * state[TREND]
        value += indices[k, (origin + distance) % indices.shape[1]]
        usual = state[ALL_ERRORS] / max(1, n_errors)
        error = SHARE_OF_RECENT * state[RECENT_ERROR] + (1 - SHARE_OF_RECENT) * usual
        # The errors so far are of the values that its parameters were fitted to.
        variance *= (n_errors + state[PARAMETERS]) / max(1, n_errors - state[PARAMETERS])
        if smoother[IS_LOG]:
            value, error = np.exp(value), error * np.exp(state[LEVEL])
        forecast += state[WEIGHT] * value
        spread += state[WEIGHT] * error * np.sqrt(variance)
    return forecast, spread


@kernel
def _smooth(
    forms: np.ndarray,
    smoothers: np.ndarray,
    states: np.ndarray,
    indices: np.ndarray,
    work: np.ndarray,
    asked: np.ndarray,
    found: np.ndarray,
    fitted: np.ndarray,
) -> None:
    """Answer each origin and distance of ``asked`` in ``found``, and each period in ``fitted``."""
    n_periods, n_known, answered = forms.shape[1], 1, 0
    while n_known <= n_periods:
        _start(forms, n_known, smoothers, states, indices, work)
        next_start = max(n_known + 1, int(n_known * GROWTH))
        n_seen, sum_of_logs = 0, 0.0
        for t in range(min(next_start - 1, n_periods)):
            for k in range(len(smoothers)):
                value, phase = forms[int(smoothers[k, IS_LOG]), t], t % indices.shape[1]
                _update(value, n_seen, phase, smoothers[k], states[k], indices[k])
            if not np.isnan(forms[0, t]):
                # The first value has no error. Any that has no logarithm rules logarithms out.
                sum_of_logs += forms[1, t] * min(1, n_seen)
                n_seen += 1
            if t < n_known - 1:
                continue
            _weigh(smoothers, states, n_seen - 1, sum_of_logs)
            fitted[t + 1], of_next = _forecast(smoothers, states, indices, n_seen - 1, t, 1)
            while answered < len(asked) and asked[answered, 0] == t:
                found[answered, 0], found[answered, 1] = _forecast(
                    smoothers, states, indices, n_seen - 1, t, asked[answered, 1]
                )
                found[answered, 2] = found[answered, 1] / of_next if of_next else 1
                answered += 1
        n_known = next_start
