"""The models of format 1, which are skops files of classes that no longer exist."""
