# The scores that need no training. A job is one model's single pass over a data set.


rule take_quick_scores:
    input:
        inputs_of(
            "quick_scores",
            images="images",
            photographs="download",
            model=MODEL,
            trained="upstream",
            trained_on=["features", "pixels"],
        ),
    output:
        directory(stored("quick_scores")),
    log:
        log_of("quick_scores"),
    threads: threads_of("quick_scores")
    resources:
        **resources_of("quick_scores"),
    shell:
        RUN


rule take_views:
    input:
        inputs_of(
            "views",
            scores="quick_scores",
            images="images",
            photographs="download",
            model=MODEL,
        ),
    output:
        stored("views"),
    log:
        log_of("views"),
    threads: threads_of("views")
    resources:
        **resources_of("views"),
    shell:
        RUN
