# Your own files. null means that the shapes and names in them decide; docs/own-data.md has the rules.
name: file
path: null  # a file, a folder, or a list such as [a.csv, b.csv]
views: null  # names such as [text, image], or positions
labels: null  # a variable, column or file, or false
samples: null  # rows or columns
id_column: null  # a name or position, or false
present: null  # the mask whose 1s mark the present samples, or false
missing: null  # the mask whose 1s mark the missing ones
ignore: null  # variables, columns or files to leave out
header: null  # true or false
separator: null  # comma, semicolon, tab, space or bar
decimal: null  # point or comma
empty_rows: null  # missing or skip
encoding: utf-8-sig
