"""The kernel machine: kernel ridge regression of any targets, in a metric learned from them.

machine.py          the way in: `fit_machine`, the fitted `KernelMachine`, and `learn_metric`
coordinates.py      from features to coordinates
kernel_ridge.py     the kernels, the linear algebra, and leave-one-out formulas
training.py         the training points, their folds, and one fit to some of them
metric_learning.py  the metric, from the gradients of a fit
kernel_sums.py      a fitted sum of kernels, and the tree of cells
fitting.py          the exact fit, and its approximation for large tables
"""
