# Adds tuned/METHOD_DATASET.yaml, whose parameters were chosen with the true labels, if it exists.
