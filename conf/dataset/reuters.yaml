name: reuters
views: [0, 1, 2]  # the first three of five languages
