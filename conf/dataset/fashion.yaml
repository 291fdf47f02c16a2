name: fashion
views: null  # all, or a list such as [0, 1]
