"""The verbs, and the plan that is made before anything is fitted."""
