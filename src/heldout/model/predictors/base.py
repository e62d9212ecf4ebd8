"""What every predictor does."""

import msgspec

from heldout.dataset.features import Features
from heldout.predictions import FitDetails
from heldout.tasks.target import Predicted, Target


class BasePredictor(msgspec.Struct, frozen=True, eq=False, tag=str.lower, tag_field="kind"):
    """A function from prepared rows to predictions. It is stored under its class's name."""

    def predict(self, X: Features, target: Target) -> Predicted:
        """The predictions, in the classes of ``target``, which are those it was fitted on."""
        raise NotImplementedError

    @property
    def holds_rows(self) -> bool:
        """Whether it consists of training rows, or of their targets."""
        return False

    def details(self) -> FitDetails:
        """How large it is."""
        raise NotImplementedError

    def check(self, width: int, n_classes: int) -> None:
        """Refuse arrays that do not fit each other, ``width`` columns and so many classes."""
        raise NotImplementedError
