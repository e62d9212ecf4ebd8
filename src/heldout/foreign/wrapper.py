"""heldout's own estimators, as they are met inside a foreign one such as a pipeline."""

from typing import Any

from heldout.dataset.features import Features
from heldout.predictions import FitDetails


class Wrapper:
    """A fitted estimator that describes itself, so that nothing about it has to be guessed."""

    def _details(self) -> FitDetails:
        """What the fit chose, and how large its model is."""
        raise NotImplementedError

    def _innermost(self) -> Any:
        """The tree or foreign estimator that makes its predictions, or None if there is none."""
        raise NotImplementedError

    def _prepare(self, X: Features) -> Features:
        """The rows as that estimator takes them."""
        raise NotImplementedError
