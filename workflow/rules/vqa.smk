# Questions, the heads that are trained to answer them, and their accuracy. See objlens/tasks/vqa.


# Any number of threads gives the same questions.
rule generate_questions:
    input:
        inputs_of("questions", scenes="images", templates="download"),
    output:
        stored("questions"),
    log:
        log_of("questions"),
    threads: threads_of("questions")
    resources:
        **resources_of("questions"),
    shell:
        RUN


rule store_vqa_v2_questions:
    input:
        inputs_of("vqa_v2_questions", images="images", data="download"),
    output:
        stored("vqa_v2_questions"),
    log:
        log_of("vqa_v2_questions"),
    threads: threads_of("vqa_v2_questions")
    resources:
        **resources_of("vqa_v2_questions"),
    shell:
        RUN


rule store_own_questions:
    input:
        inputs_of("own_questions", images="images"),
    output:
        stored("own_questions"),
    log:
        log_of("own_questions"),
    priority: 100
    threads: threads_of("own_questions")
    resources:
        **resources_of("own_questions"),
    shell:
        RUN


rule check_paper_counts:
    input:
        inputs_of("paper_counts", questions=QUESTIONS),
    output:
        stored("paper_counts"),
    log:
        log_of("paper_counts"),
    localrule: True
    shell:
        RUN


rule embed_questions:
    input:
        inputs_of("text", questions=QUESTIONS, model="weights", checked="paper_counts"),
    output:
        stored("text"),
    log:
        log_of("text"),
    threads: threads_of("text")
    resources:
        **resources_of("text"),
    shell:
        RUN


# For `operand_loss`.
rule find_compared_values:
    input:
        inputs_of("operands", questions="questions", scenes="images"),
    output:
        stored("operands"),
    log:
        log_of("operands"),
    threads: threads_of("operands")
    resources:
        **resources_of("operands"),
    shell:
        RUN


rule train_head:
    input:
        inputs_of("head", questions=QUESTIONS, text="text", features=FEATURES, values="operands"),
    output:
        stored("head"),
    log:
        log_of("head"),
    threads: threads_of("head")
    resources:
        **resources_of("head"),
    shell:
        RUN


rule answer_with_majority:
    input:
        inputs_of("majority", questions=QUESTIONS),
    output:
        stored("majority"),
    log:
        log_of("majority"),
    localrule: True
    shell:
        RUN


rule answer_with_family_majority:
    input:
        inputs_of("family_majority", questions=QUESTIONS),
    output:
        stored("family_majority"),
    log:
        log_of("family_majority"),
    localrule: True
    shell:
        RUN


rule score_answers:
    input:
        inputs_of("accuracy", questions=QUESTIONS, answers=["head", "majority", "family_majority"]),
    output:
        stored("accuracy"),
    log:
        log_of("accuracy"),
    localrule: True
    shell:
        RUN


# For Tables 2 and 5.
rule count_parameters:
    input:
        inputs_of("parameters", architecture="weights"),
    output:
        stored("parameters"),
    log:
        log_of("parameters"),
    localrule: True
    shell:
        RUN
