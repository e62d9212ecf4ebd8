"""The kinds of target, each in one module, with the losses and the metrics that they use."""
