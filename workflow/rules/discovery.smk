# Object discovery. See objlens/tasks/discovery.


# One pass of a backbone serves every method and sweep that needs the same of it.
rule extract_evidence:
    input:
        inputs_of("evidence", images="images", photographs="download", backbone="weights"),
    output:
        stored("evidence"),
    log:
        log_of("evidence"),
    threads: threads_of("evidence")
    resources:
        **resources_of("evidence"),
    shell:
        RUN


rule find_boxes:
    input:
        inputs_of("boxes", images="images", evidence="evidence"),
    output:
        directory(stored("boxes")),
    log:
        log_of("boxes"),
    threads: threads_of("boxes")
    resources:
        **resources_of("boxes"),
    shell:
        RUN


rule place_fixed_boxes:
    input:
        inputs_of("fixed_boxes", images="images", photographs="download"),
    output:
        directory(stored("fixed_boxes")),
    log:
        log_of("fixed_boxes"),
    localrule: True
    shell:
        RUN


rule score_boxes:
    input:
        inputs_of("corloc", truth="images", boxes=["boxes", "fixed_boxes"]),
    output:
        stored("corloc"),
    log:
        log_of("corloc"),
    localrule: True
    shell:
        RUN


rule cluster_heads:
    input:
        inputs_of("davies_bouldin", evidence="evidence"),
    output:
        stored("davies_bouldin"),
    log:
        log_of("davies_bouldin"),
    threads: threads_of("davies_bouldin")
    resources:
        **resources_of("davies_bouldin"),
    shell:
        RUN


rule count_chosen_heads:
    input:
        inputs_of("head_frequency", evidence="evidence"),
    output:
        stored("head_frequency"),
    log:
        log_of("head_frequency"),
    localrule: True
    shell:
        RUN


rule score_maps:
    input:
        inputs_of("object_score", truth="images", evidence="evidence"),
    output:
        stored("object_score"),
    log:
        log_of("object_score"),
    localrule: True
    shell:
        RUN
