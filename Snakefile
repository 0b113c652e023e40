# objlens. Settings are in params.yaml; docs/workflow.md lists the targets.


include: "workflow/rules/common.smk"


rule all:
    default_target: True
    input:
        default_targets,


include: "workflow/rules/data.smk"
include: "workflow/rules/weights.smk"
include: "workflow/rules/discovery.smk"
include: "workflow/rules/questions.smk"
include: "workflow/rules/representations.smk"
include: "workflow/rules/vqa.smk"
include: "workflow/rules/report.smk"
