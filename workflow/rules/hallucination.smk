# Replies are generated in shards and scored apart, so a scorer's option is cheap. See
# objlens/tasks/hallucination.

PROMPTS = ["chair_sample", "pope_prompts", "mme_prompts"]
MAPS = ["object_maps", "true_maps", "shuffled_maps"]
REPLIES = ["replies", "decoder_answers"]


rule fetch_generator:
    input:
        inputs_of("generator", "data"),
    output:
        stored("generator", "data"),
    log:
        log_of("generator"),
    localrule: True
    shell:
        RUN


rule sample_images_to_caption:
    input:
        inputs_of("chair_sample", data="download"),
    output:
        stored("chair_sample"),
    log:
        log_of("chair_sample"),
    threads: threads_of("chair_sample")
    resources:
        **resources_of("chair_sample"),
    shell:
        RUN


rule store_true_objects:
    input:
        inputs_of("chair_truth", sample="chair_sample", data="download"),
    output:
        stored("chair_truth"),
    log:
        log_of("chair_truth"),
    threads: threads_of("chair_truth")
    resources:
        **resources_of("chair_truth"),
    shell:
        RUN


rule build_pope_questions:
    input:
        inputs_of("pope_questions", data="download"),
    output:
        stored("pope_questions"),
    log:
        log_of("pope_questions"),
    threads: threads_of("pope_questions")
    resources:
        **resources_of("pope_questions"),
    shell:
        RUN


rule store_pope_questions:
    input:
        inputs_of("pope_prompts", data="download", built="pope_questions"),
    output:
        stored("pope_prompts"),
    log:
        log_of("pope_prompts"),
    localrule: True
    shell:
        RUN


rule store_mme_questions:
    input:
        inputs_of("mme_prompts"),
    output:
        stored("mme_prompts"),
    log:
        log_of("mme_prompts"),
    localrule: True
    shell:
        RUN


rule map_objects:
    input:
        inputs_of("object_maps", prompts=PROMPTS, photographs="download", backbone="weights"),
    output:
        stored("object_maps"),
    log:
        log_of("object_maps"),
    threads: threads_of("object_maps")
    resources:
        **resources_of("object_maps"),
    shell:
        RUN


rule map_true_objects:
    input:
        inputs_of("true_maps", prompts=PROMPTS, data="download"),
    output:
        stored("true_maps"),
    log:
        log_of("true_maps"),
    threads: threads_of("true_maps")
    resources:
        **resources_of("true_maps"),
    shell:
        RUN


rule shuffle_maps:
    input:
        inputs_of("shuffled_maps", prompts=PROMPTS, maps="object_maps"),
    output:
        stored("shuffled_maps"),
    log:
        log_of("shuffled_maps"),
    localrule: True
    shell:
        RUN


rule generate_replies:
    input:
        inputs_of(
            "replies",
            prompts=PROMPTS,
            photographs="download",
            maps=MAPS,
            models=["weights", "generator"],
        ),
    output:
        stored("replies"),
    log:
        log_of("replies"),
    threads: threads_of("replies")
    resources:
        **resources_of("replies"),
    shell:
        RUN


rule answer_with_all_decoders:
    input:
        inputs_of(
            "shared_answers",
            prompts="pope_prompts",
            photographs="download",
            maps=MAPS,
            models=["weights", "generator"],
        ),
    output:
        stored("shared_answers"),
    log:
        log_of("shared_answers"),
    threads: threads_of("shared_answers")
    resources:
        **resources_of("shared_answers"),
    shell:
        RUN


rule take_one_decoders_answers:
    input:
        inputs_of("decoder_answers", answers="shared_answers"),
    output:
        stored("decoder_answers"),
    log:
        log_of("decoder_answers"),
    localrule: True
    shell:
        RUN


rule time_decoder:
    input:
        inputs_of(
            "latency",
            prompts="chair_sample",
            photographs="download",
            models=["weights", "generator"],
        ),
    output:
        stored("latency"),
    log:
        log_of("latency"),
    threads: threads_of("latency")
    resources:
        **resources_of("latency"),
    shell:
        RUN


rule score_chair:
    input:
        inputs_of("chair", replies=REPLIES, truth="chair_truth", synonyms="download"),
    output:
        stored("chair"),
    log:
        log_of("chair"),
    localrule: True
    shell:
        RUN


rule score_pope:
    input:
        inputs_of("pope", replies=REPLIES),
    output:
        stored("pope"),
    log:
        log_of("pope"),
    localrule: True
    shell:
        RUN


rule score_mme:
    input:
        inputs_of("mme", replies=REPLIES),
    output:
        stored("mme"),
    log:
        log_of("mme"),
    localrule: True
    shell:
        RUN
