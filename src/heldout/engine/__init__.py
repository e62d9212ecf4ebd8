"""Jobs, the executors that run them, the checkpoint and the progress bar."""
