"""Importing this does all that the command's workers would each do first. See ``forking``."""

import gc
from importlib import import_module

from heldout.process import tune_gc

tune_gc()
for name in ("heldout.fitting.executors", "heldout.learners.catalogue", "heldout.report.html"):
    import_module(name)
import_module("heldout.tasks.metrics.ranking").load_kernel()  # the first kernel takes longest
gc.freeze()  # a collection would make each worker copy the memory that they share
