name: caltech101_7
views: null  # all, or a list such as [0, 1]
