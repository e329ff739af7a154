"""The settings of the classifiers, and of the decision that follows them."""

from densify._options import parsers
from densify._options.catalogue.general import AUTO, KERNEL, ROW_DISTANCE, SCHEDULE, TOLERANCE
from densify._options.settings import Setting, word_setting

MODEL_SETTINGS = (
    Setting(
        "k",
        parsers.either(parsers.whole(1), AUTO),
        "K|auto",
        "(knn) The number of neighbours.",
        "auto",
    ),
    Setting(
        "alpha",
        parsers.positive,
        "A",
        "(knn, parzen) Set k = A*sqrt(n), or the bandwidth to A/sqrt(n).",
    ),
    ROW_DISTANCE.only_for("knn"),
    word_setting(
        "vote", ("uniform", "distance"), "(knn) With distance, each vote is weighted by 1/distance."
    ),
    word_setting(
        "scale",
        ("standard", "none", "whiten", "learned", "auto"),
        "(knn, parzen) The units in which to measure distance.",
    ),
    KERNEL.only_for("parzen"),
    Setting(
        "bandwidth",
        parsers.either(parsers.positive, AUTO),
        "H|auto",
        "(parzen) The width of the kernel, in the units of --scale.",
        "auto",
        "-b",
    ),
    SCHEDULE.only_for("parzen"),
    TOLERANCE.only_for("parzen"),
    Setting(
        "l2",
        parsers.either(parsers.non_negative, AUTO),
        "L|auto",
        "(logistic) The strength of a ridge penalty on the coefficients.",
        0.0,
    ),
    Setting(
        "degree",
        parsers.whole(1, 30),
        "N",
        "(logistic) Add powers and products of the columns, up to this degree.",
        1,
    ),
    Setting("rbf", parsers.whole(1), "N", "(logistic) Add N radial basis functions as features."),
    Setting(
        "shrinkage",
        parsers.either(parsers.fraction, AUTO),
        "S|auto",
        "(lda, qda) Shrink covariances towards the pooled variances, from 0 to 1.",
        0.0,
    ),
    Setting(
        "ddof",
        parsers.whole(0, 1),
        "0|1",
        "(lda, qda, naive-bayes) 0 gives maximum-likelihood variances.",
        1,
    ),
    word_setting(
        "marginal",
        ("auto", "gaussian", "kernel"),
        "(naive-bayes) The density of a numeric column. auto is gaussian, but treats 0/1 "
        "columns as categories.",
    ),
    Setting(
        "laplace", parsers.non_negative, "A", "(naive-bayes) Added to each category's count.", 1.0
    ),
)

DECISION_SETTINGS = (
    Setting(
        "priors",
        parsers.either(parsers.by_class(parsers.fraction), parsers.choice("equal")),
        "equal|A=P,B=P",
        "How common each class is. Default: its share of the training rows.",
    ),
    Setting(
        "costs",
        parsers.by_class(parsers.positive),
        "A=COST",
        "The cost of missing a class. Classes that are not named cost 1.",
    ),
    Setting(
        "positive",
        parsers.label,
        "LABEL",
        "Which of two classes to detect. Default: the second in sorted order.",
    ),
    Setting(
        "threshold",
        parsers.fraction,
        "T",
        "Predict the positive class where its probability is at least T.",
    ),
)
