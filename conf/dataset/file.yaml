# @package _global_
# Your own files. null means that the rules in docs/own-data.md decide.
defaults:
  - override /method: auto

dataset:
  name: file
  path: null  # a file, a folder, or a list such as [a.csv, b.csv]
  views: null  # names such as [text, image], or positions
  labels: null  # a variable, column or file, or false
  annotations: null  # variables, columns or files to keep beside the views
  categorical: null  # columns of categories to use as features
  ignore: null  # variables, columns or files to leave out
  samples: null  # rows or columns, or for some files only: {rna: columns}
  id_column: null  # a name or position, or false
  id_pattern: null  # a regular expression for the part of each id to keep
  min_overlap: null  # the least share of its ids that a table must have in common; null is 0.25
  present: null  # the mask whose 1s mark the present samples, or false
  missing: null  # the mask whose 1s mark the missing ones
  header: null  # true or false
  separator: null  # comma, semicolon, tab, space or bar
  decimal: null  # point or comma
  empty_rows: null  # missing or skip
  encoding: utf-8-sig
