# In: the config, the code and users' files. Out: for each rule, a small file of what it depends on.
#
# That file holds the values of the stage's config keys, the checksums of users' files, library
# versions and a digest of the code. It is an input of the rule, so a change to any of them reruns it.
# settings/list_classes.json, for example, is {"classes": "labels", "code": "5d41402abc4b2a76", ...}.
# `has_topics` and `has_balanced_start` are derived from `topics`, `multi_label` and `start`.

# The keys that determine each trial's pool and test set.
SPLIT_KEYS = ["corpus", "pool_size", "test_size", "seed", "repeated_texts"]


rule record_settings:
    """Rewrite a settings file when it is outdated, so that the jobs that depend on it run again."""
    input:
        lambda wildcards: get_settings_trigger(*wildcards),
    output:
        update("results/{directory}{variant}/settings/{stage}.json"),
    log:
        "results/{directory}{variant}/logs/settings/{stage}.log",
    priority: 9
    localrule: True
    params:
        change=lambda wildcards, output: describe_settings_changes(*wildcards),
    message:
        "Recording {output}: {params.change}"
    run:
        settings.write_settings(Path(output[0]), compute_settings(*wildcards))


# This is "results", after the `prefix` of a workflow that uses this one as a module.
RESULTS = rules.record_settings.output[0].partition("{directory}")[0].rstrip("/")
