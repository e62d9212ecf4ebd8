"""Columns of sentences."""

import numpy as np
import pandas as pd
import pytest
from samples import codes
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import heldout as h
from heldout.data.input_spec import text_columns
from heldout.data.text import count_terms

SCRIPTS = {
    "latin": (
        ["the", "a", "soup", "was", "very", "and", "cold", "service", "we", "it"],
        "Lovely",
        "AWFUL",
        " ",
    ),
    "cyrillic": (
        ["суп", "был", "очень", "и", "холодный", "мы", "это", "там"],
        "Прекрасно",
        "ужасно",
        " ",
    ),
    "devanagari": (["खाना", "बहुत", "था", "और", "हम", "यह", "वहाँ", "सेवा"], "दिल", "दाल", " "),
    "chinese": (["我们", "这个", "非常", "服务", "今天", "汤", "而且", "很"], "好吃", "难吃", ""),
    "emoji": (["the", "a", "soup", "was", "very", "and", "cold", "service"], "😍", "🤮", " "),
}


def reviews(rows=200, script="latin", seed=0):
    """One word of each text gives its class away, in nine rows of ten."""
    rng, (filler, good, bad, space) = np.random.default_rng(seed), SCRIPTS[script]
    liked = rng.random(rows) < 0.5
    telling = np.where(liked ^ (rng.random(rows) < 0.1), good, bad)
    texts = [space.join(rng.permutation([*rng.choice(filler, 7), word])) for word in telling]
    return pd.DataFrame({"review": texts, "stars": rng.normal(size=rows), "liked": liked})


@pytest.mark.parametrize("script", SCRIPTS)
def test_text_in_any_script_is_found_and_learned_from(script):
    result = h.evaluate("linear", reviews(script=script), "liked", cv=3)
    assert result.selected.estimate > 0.8
    assert 'The words of "review" are learned from, as text' in " ".join(repr(result).split())
    assert "identifier-column" not in codes(result)


@pytest.mark.parametrize("model", ["linear", "knn", "tree", "forest", "boosting", "naive_bayes"])
def test_each_model_reads_text_beside_other_columns_and_gaps_and_is_stored(model, tmp_path):
    frame, new = reviews(300), reviews(50, seed=1)
    frame.loc[::10, "review"] = new.loc[0, "review"] = None
    result = h.evaluate(model, frame.assign(title=frame.review[::-1].to_numpy()), "liked", cv=2)
    assert result.selected.estimate > 0.72
    loaded, new = h.load(result.save(tmp_path)), new.assign(title="words never seen")
    assert not (tmp_path / "model.skops").exists()
    np.testing.assert_array_equal(loaded.model.predict_proba(new), result.model.predict_proba(new))
    assert loaded.test(new, "liked").selected.estimate > 0.72


@pytest.mark.parametrize("model", ["linear", "forest"])
def test_text_predicts_numbers_and_several_classes(model):
    frame = reviews(300)
    soup, lovely = frame.review.str.contains("soup"), frame.review.str.contains("Lovely")
    for y, metric in ((10.0 * lovely + frame.stars, "r2"), (soup + 2 * lovely, "accuracy")):
        assert h.evaluate(model, frame[["review"]], y, metric=metric, cv=2).selected.estimate > 0.7


def test_words_of_noise_predict_nothing():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{k}" for k in rng.integers(500, size=10)) for _ in range(400)]
    result = h.evaluate(["linear", "tree"], pd.DataFrame({"t": texts}), np.arange(400) % 2, cv=4)
    scores = result.scores().query("metric == 'roc_auc'").set_index("model")
    assert scores.estimate.between(0.4, 0.6).all()
    assert scores.train["linear"] > 0.8


def test_a_linear_model_gets_scikit_learns_tf_idf():
    class Shown(LogisticRegression):
        __module__ = LogisticRegression.__module__

        def predict(self, X):
            return X

    frame, new = reviews(), pd.DataFrame({"review": ["Lovely, lovely SOUP!", "", "unknown"]})
    model = h.Prepared(Shown()).fit(frame[["review"]], frame.liked)
    peer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, token_pattern=r"\w+")
    expected = peer.fit(frame.review).transform(new.review)
    names = [f'review has "{term}"' for term in peer.get_feature_names_out()]
    assert model.get_feature_names_out().tolist()[-len(names) :] == names
    assert sparse.issparse(model.predict(new))
    np.testing.assert_allclose(model.predict(new)[:, -len(names) :].toarray(), expected.toarray())


def test_spellings_of_one_word_count_as_one():
    counted = count_terms(pd.Series(["Café ＣＡＦÉ cafe\u0301 \ud83d", None], dtype=object))
    assert counted.terms.tolist() == ["café", "café café"]
    assert counted.counts.toarray().tolist() == [[3, 2], [0, 0]]


@pytest.mark.parametrize(
    "cells",
    [
        [f"550e8400-e29b-41d4-a716-{k:012x}" for k in range(200)],
        [f"First{k} Last{k}" for k in range(200)],
        [f"I would rather not say, answer {k % 12}" for k in range(200)],
        pd.Categorical(reviews().review),
    ],
)
def test_names_keys_and_long_labels_are_no_text(cells):
    assert text_columns(pd.DataFrame({"a": cells})) == []


@pytest.mark.slow
def test_the_declared_type_overrules_and_is_remembered(cli):
    frame = reviews()
    telling = frame.review.str.extract("(Lovely|AWFUL)")[0]
    frame.assign(short=telling + " " + frame.index.astype(str)).to_csv("t.csv", index=False)

    def score(*flags):
        cli(
            *[
                "evaluate",
                "t.csv",
                "--target",
                "liked",
                "--models",
                "linear",
                "--cv",
                "2",
                "--out",
                "run",
                "--force",
            ],
            *flags,
        )
        return h.load("run").selected.estimate

    assert score("--drop", "review") < 0.65
    assert score("--drop", "short", "--type", "review", "category") < 0.65
    assert score("--drop", "review", "--type", "short", "text") > 0.8
    assert cli("predict", "run", "t.csv").stdout.count("True") in range(80, 120)


def test_a_tree_alone_says_that_it_does_not_read_text():
    with pytest.warns(UserWarning, match='does not read the text in "review"'):
        h.TreeClassifier().fit(reviews()[["review", "stars"]], reviews().liked)


@pytest.mark.slow
def test_real_reviews(reference):
    frame = h.read_table(reference.folder / "more" / "data" / "reviews.csv")
    scores = h.evaluate(["linear", "boosting"], frame, "score", cv=3).scores()
    assert (scores.query("metric == 'roc_auc' and model != 'baseline'").estimate > 0.83).all()
