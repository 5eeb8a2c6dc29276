"""The built-in strategies, with their modules and config keys. This module imports nothing."""

# Each strategy's module in this package. Its index here selects its colour and marker in figures.
BUILT_IN_STRATEGIES = {
    "random": "classic",
    "uncertainty": "classic",
    "representative": "representative",
    "hybrid": "representative",
    "auto": "auto",
    "angle_diversity": "angle_diversity",
    "information_density": "information_density",
    "coreset": "coreset",
    "diverse_minibatch": "diverse_minibatch",
    "badge": "badge",
    "cluster_margin": "cluster_margin",
    "typiclust": "typiclust",
    "uncertainty_herding": "uncertainty_herding",
}

# The strategies that cannot run with `multi_label`, each with the quantity that it needs.
SINGLE_LABEL_STRATEGIES = {
    "information_density": "the entropy of one distribution over the classes",
    "diverse_minibatch": "the gap between the two most probable classes",
    "uncertainty_herding": "the gap between the two most probable classes",
}

# The keys that each strategy reads from `Round.config`. A change to one reruns its trials.
CONFIG_KEYS: dict[str, tuple[str, ...]] = dict.fromkeys(BUILT_IN_STRATEGIES, ()) | {
    "representative": ("margin_fraction", "kmeans", "kmeans_start"),
    "hybrid": ("margin_fraction", "kmeans", "kmeans_start", "hybrid_threshold"),
    "angle_diversity": ("angle_diversity_lambda",),
    "information_density": ("information_density_beta",),
    "diverse_minibatch": ("diverse_minibatch_beta",),
    "cluster_margin": ("cluster_margin_candidates", "cluster_margin_size"),
    "typiclust": ("typiclust_neighbours",),
}
