"""Why a model is not better: each part is some jobs and a reduction."""
