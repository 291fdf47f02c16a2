defaults:
  - _self_
  - method: dimcles
  - dataset: orl
  - preset: default
  - optional preset@_global_: ${preset}/${method}_${dataset}

# null: the dataset's number of classes. method=auto also takes a list, or auto, as it does for null
# where there are no labels.
n_clusters: null
device: auto  # auto, cpu, cuda or cuda:N
dtype: float32
runs: 1  # fits, with the seeds seed, seed + 1, ...
seed: 0
shuffle: true  # the rows, with each seed. Results are written in the input's order.
missing_rate: 0  # the share of the samples that lose some of their views
noise: 0  # Gaussian, as a multiple of each feature's standard deviation
verbose: true  # progress bars, on a terminal only
# all, or some of convergence, affinity, embedding, view_weights, members, cluster_counts, tree
plots: []
report: false  # also write markers.csv, associations.csv and report.html
# For the report. null means that the annotations' names decide, and false that there are none.
survival: null  # the columns of the times and the events, as [time,event]
batch: null  # the columns that the clusters should not follow
save_model: false  # also write the first run's model, as model.npz
model: null  # the path of a saved model, to label the dataset with instead of fitting
tuned_on_labels: false  # a record, set by the presets that were tuned

hydra:
  # Microseconds keep apart the folders of commands that start together.
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
  help:
    app_name: torch-mvc
