"""Finds the levels and numbers that, each on its own, separate a class from the others."""

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.features.encoding import Encoding, informative, term_name
from densify._core.features.levels import Category
from densify._core.sample import Sample


def separating_terms(sample: Sample, encoding: Encoding) -> list[str]:
    """Levels that some class never has, and numbers on which a class lies all to one side."""
    names = []
    for source in np.flatnonzero(informative(sample)).tolist():
        feature, column = sample.features[source], sample.x[:, source]
        if feature.levels is not None:
            category = Category.of(source, column, None)
            names += [term_name(feature, level) for level in one_sided_levels(sample, category)]
            continue
        (fill,) = encoding.fills[encoding.sources == source]
        if _has_a_class_to_one_side(np.where(np.isnan(column), fill, column), sample.labels):
            names.append(feature.name)
    return names


def one_sided_levels(sample: Sample, category: Category) -> Ints:
    """The levels that some class never has."""
    occurs = np.zeros((len(category.levels), len(sample.classes)), bool)
    occurs[category.codes(sample.x), sample.labels] = True
    return np.asarray(category.levels[~occurs.all(axis=1)])


def _has_a_class_to_one_side(column: Floats, labels: Ints) -> bool:
    """Also if several classes are: if at some value no class has rows on both sides."""
    classes = labels.max() + 1
    lowest, highest = np.full(classes, np.inf), np.full(classes, -np.inf)
    np.minimum.at(lowest, labels, column)
    np.maximum.at(highest, labels, column)
    order = np.lexsort((highest, lowest))
    return bool(np.any(np.maximum.accumulate(highest[order])[:-1] <= lowest[order][1:]))
