"""Never fit twice what one fit can answer: many settings of a model from one fit."""
