# One job draws a target's tables, figures and page into the store, and gives them public names.


rule publish_table:
    input:
        source_of(".csv"),
    output:
        multiext("results/{stem}", *FORMS["table"]),
    log:
        "logs/publish/{stem}.log",
    wildcard_constraints:
        stem=stem_pattern("table"),
    localrule: True
    shell:
        PUBLISH


rule publish_figure:
    input:
        source_of(".pdf"),
    output:
        multiext("results/{stem}", *FORMS["figure"]),
    log:
        "logs/publish/{stem}.log",
    wildcard_constraints:
        stem=stem_pattern("figure"),
    localrule: True
    shell:
        PUBLISH


rule publish_measurements:
    input:
        source_of(".csv"),
    output:
        "results/{stem}.csv",
    log:
        "logs/publish/{stem}.log",
    wildcard_constraints:
        stem=f'{stem_pattern("measurements")}|{stem_pattern("data")}',
    localrule: True
    shell:
        PUBLISH


rule publish_report:
    input:
        source_of(".html"),
    output:
        "results/{stem}.html",
    log:
        "logs/publish/{stem}.log",
    wildcard_constraints:
        stem=stem_pattern("report"),
    localrule: True
    shell:
        PUBLISH


# Never runs. It catches the names that no other rule makes, to suggest the nearest one.
rule unknown_target:
    input:
        refuse,
    output:
        "{target}",
    wildcard_constraints:
        target=rf"(?!(?:{any_target_pattern()})$|results/store/|data/|logs/|\.snakemake/).+",
