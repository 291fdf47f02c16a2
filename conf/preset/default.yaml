# The library's defaults, the same for every dataset.
