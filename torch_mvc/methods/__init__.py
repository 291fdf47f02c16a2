"""One file per model: its objective, one function per update, the loop and the estimator."""
