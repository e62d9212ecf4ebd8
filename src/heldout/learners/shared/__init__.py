"""Never fit twice what one fit can answer: many settings of a learner from one fit."""
