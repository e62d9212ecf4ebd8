"""Write the small simulated tables that the guides use into the current folder."""

import numpy as np
import pandas as pd
from scipy.special import expit

rng = np.random.default_rng(0)


def loans(rows):
    table = pd.DataFrame(
        {
            "income": rng.lognormal(3.6, 0.4, rows).round(),
            "months": rng.choice([12, 24, 36, 48], rows),
            "age": rng.integers(20, 70, rows),
            "purpose": rng.choice(["car", "home", "study", "travel"], rows),
            "savings": rng.choice(["none", "some", "plenty"], rows),
        }
    )
    risk = expit(
        -2.2
        + 1.8 * (table.savings == "none")
        + 1.5 * (table.income < 30)
        + 0.05 * (table.months - 30)
    )
    table["income"] = table.income.mask(rng.random(rows) < 0.05)
    return table.assign(outcome=np.where(rng.random(rows) < risk, "bad", "good")), risk


def predictions(rows):
    table, risk = loans(rows)
    log_odds = np.log(risk / (1 - risk))
    return table[["outcome", "purpose"]].assign(
        old=expit(log_odds + rng.normal(0, 1.5, rows)).round(3),
        new=expit(log_odds + rng.normal(0, 0.3, rows)).round(3),
    )


def visits(patients, each):
    patient = np.repeat(np.arange(patients), each)
    markers = rng.normal(size=(patients, 4))
    ill = markers[:, 0] + rng.normal(size=patients) > 0
    measured = markers[patient] + rng.normal(0, 0.05, (len(patient), 4))
    return pd.DataFrame(measured.round(2), columns=list("abcd")).assign(
        patient=[f"P{number:03}" for number in patient], ill=np.where(ill, "yes", "no")[patient]
    )


def sales(days):
    day, price = pd.date_range("2024-01-01", periods=days), rng.uniform(8, 12, days).round(2)
    weekend = day.day_of_week >= 5
    sold = 300 - 15 * price + 40 * weekend + rng.normal(0, 1, days).cumsum()
    return pd.DataFrame({"day": day, "price": price, "weekend": weekend, "sold": rng.poisson(sold)})


def patients(rows, years):
    table = pd.DataFrame(
        {
            "age": rng.integers(35, 85, rows),
            "nodes": rng.poisson(rng.gamma(1, 3, rows)),
            "grade": rng.choice(["low", "high"], rows),
            "size": rng.lognormal(3, 0.5, rows).round(1),
        }
    )
    hazard = 0.04 * (1 + table.nodes) ** 0.7 * np.where(table.grade == "high", 1.8, 1)
    relapse, last_seen = rng.exponential(1 / hazard), rng.uniform(1, years, rows)
    year = np.minimum(relapse, last_seen).round(2)
    return table.assign(year=year, relapse=(relapse <= last_seen).astype(int))


def policies(rows):
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "area": rng.choice(["city", "town", "country"], rows),
            "years": rng.uniform(0.2, 5, rows).round(1),
        }
    )
    rate = 0.4 * np.exp(-0.02 * (table.age - 45)) * np.where(table.area == "city", 1.6, 1)
    return table.assign(claims=rng.poisson(table.years * rate * rng.gamma(3, 1 / 3, rows)))


def survey(rows):
    wait, channel = rng.choice([1, 5, 15, 30], rows), rng.choice(["phone", "chat"], rows)
    mood = 1.5 - 0.1 * wait + 0.6 * (channel == "phone") + rng.logistic(size=rows)
    rating = np.array(["poor", "fair", "good"])[np.digitize(mood, [-0.5, 1])]
    answers = pd.DataFrame({"wait": wait, "channel": channel, "rating": rating})
    return answers.value_counts().sort_index().reset_index(name="people")


def stores(n_stores, months):
    month = pd.date_range("2017-01-01", periods=months, freq="MS")
    season = 0.2 * np.sin(2 * np.pi * (month.month.to_numpy() / 12 + rng.random((n_stores, 1)) / 4))
    level = rng.normal(6, 0.6, (n_stores, 1)) + rng.normal(0.002, 0.03, season.shape).cumsum(axis=1)
    names = [f"S{number:02}" for number in range(n_stores)]
    rows = pd.MultiIndex.from_product([names, month], names=["store", "month"])
    return pd.DataFrame({"sold": rng.poisson(np.exp(level + season)).ravel()}, rows).reset_index()


def customers(rows):
    table = pd.DataFrame(
        {
            "customer_id": rng.permutation(rows) + 100_000,
            "logins": rng.integers(1, 72, rows),
            "complaints": rng.poisson(0.4, rows),
            "plan": rng.choice(["monthly", "yearly"], rows),
            "age_group": rng.choice(["under 60", "60 and over"], rows, p=[0.7, 0.3]),
        }
    )
    log_odds = -2.4 - 0.03 * table.logins + 0.9 * table.complaints + 1.2 * (table.plan == "monthly")
    return table.assign(left=np.where(rng.random(rows) < expit(log_odds), "yes", "no"))


def admissions(hospital, rows, shift):
    age, lactate = rng.normal(65, 12, rows).round(), rng.lognormal(0.5, 0.5, rows).round(1)
    pulse = rng.normal(90, 15, rows).round()
    risk = expit(shift - 2 + 0.05 * (age - 65) + 0.6 * (lactate - 2) + 0.03 * (pulse - 90))
    table = pd.DataFrame({"hospital": hospital, "age": age, "lactate": lactate, "pulse": pulse})
    points = (age > 65) * 1 + (age > 80) + (pulse > 100) + (lactate > 4)
    return table.assign(points=points, died=np.where(rng.random(rows) < risk, "yes", "no"))


if __name__ == "__main__":
    loans(800)[0].to_csv("loans.csv", index=False)
    loans(300)[0].to_csv("new-loans.csv", index=False)
    predictions(500).to_csv("predictions.csv", index=False)
    visits(80, 5).to_csv("visits.csv", index=False)
    sales(500).to_csv("sales.csv", index=False)
    june = loans(300)[0].drop(columns="outcome")
    june.assign(income=1_000 * june.income).to_csv("june.csv", index=False)
    patients(1_000, years=12).to_csv("patients.csv", index=False)
    patients(400, years=8).to_csv("other-hospital.csv", index=False)
    policies(1_500).to_csv("policies.csv", index=False)
    survey(900).to_csv("survey.csv", index=False)
    monthly = stores(20, 102)
    monthly[monthly.month < "2025"].to_csv("stores.csv", index=False)
    monthly[monthly.month >= "2025"].to_csv("stores-2025.csv", index=False)

    customers(5_000).to_csv("customers.csv", index=False)
    customers(5_000).drop(columns="left").to_csv("this-month.csv", index=False)
    hospitals = [admissions(name, 300, rng.normal(0, 0.3)) for name in "ABCDEFGH"]
    pd.concat(hospitals).to_csv("admissions.csv", index=False)
    admissions("Z", 600, shift=0.8).to_csv("hospital-z.csv", index=False)
