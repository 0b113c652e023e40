# A slot model's masks, against the true ones. See objlens/tasks/segmentation.


rule segment_images:
    input:
        inputs_of(
            "segment",
            images="images",
            photographs="download",
            tokens="features",
            model=["upstream", *MODEL],
        ),
    output:
        stored("segment"),
    log:
        log_of("segment"),
    threads: threads_of("segment")
    resources:
        **resources_of("segment"),
    shell:
        RUN


rule choose_tiles:
    input:
        inputs_of("tiles", images="images"),
    output:
        stored("tiles"),
    log:
        log_of("tiles"),
    localrule: True
    shell:
        RUN


rule score_segments:
    input:
        inputs_of("segmentation", truth="images", segments=["segment", "tiles"]),
    output:
        stored("segmentation"),
    log:
        log_of("segmentation"),
    localrule: True
    shell:
        RUN
